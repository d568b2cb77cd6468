-- A guard on a tag or a capacity gives the same answer when its constant is in a register for another instruction.
local handled = 0
local list = setmetatable({ 1, 2, 3, 4 }, { __newindex = function() handled = handled + 1 end })
local char = string.char
local function store(target, index)
  local zero = char(0)
  target[index] = 5
  return zero
end
for _ = 1, 5000 do assert(store(list, 3) == "\0") end
list[3] = nil
for _ = 1, 10 do store(list, 3) end
assert(handled == 10 and rawget(list, 3) == nil)

local function extend(object)
  local one = char(1)
  object.second = one
  return one
end
local roomy = function() local object = { first = 1, [false] = nil } return object end
for _ = 1, 5000 do assert(extend(roomy()) == "\1") end
for _ = 1, 10 do
  local object, neighbour = load("return { first = 1 }, { first = 2 }")()
  extend(object)
  assert(object.second == "\1" and neighbour.first == 2 and getmetatable(neighbour) == nil)
end
