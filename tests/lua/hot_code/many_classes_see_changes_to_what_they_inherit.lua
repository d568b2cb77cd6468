-- A site that has met too many classes to remember them still sees each change to their chains.
local root = { kind = "root" }
root.__index = root
local classes, objects = {}, {}
for i = 1, 24 do
  classes[i] = setmetatable({ ["own" .. i] = i }, i % 4 == 1 and root or classes[i - 1])
  classes[i].__index = classes[i]
  objects[i] = setmetatable({}, classes[i])
end

local function count(wanted)
  local found = 0
  for _ = 1, 200 do
    for i = 1, #objects do if objects[i].kind == wanted then found = found + 1 end end
  end
  return found // 200
end

assert(count "root" == 24)
root.kind = "changed"
assert(count "changed" == 24)
classes[2].kind = "second"
assert(count "second" == 3)
rawset(classes[3], "kind", "third")
assert(count "second" == 1)
setmetatable(classes[5], nil)
assert(count(nil) == 4)
classes[6].__index = function() return "computed" end
assert(count "computed" == 3)
objects[9].kind = "own"
collectgarbage()
assert(count "own" == 1 and count "changed" == 16)
