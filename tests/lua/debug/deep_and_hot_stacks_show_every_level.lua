-- Levels are counted alike through recursion, inlined calls, varargs, metamethods and pcall, however hot they are.

local function look(depth)
  local level, expected = 2, 0
  while expected <= depth do
    local name, value = debug.getlocal(level, 1)
    if name == "n" then
      assert(value == expected, "a level is missing")
      assert(debug.getinfo(level, "l").currentline > 0)
      local box_name, box = debug.getlocal(level, 2)
      assert(box_name ~= "box" or box[1] == expected)
      expected = expected + 1
    end
    level = level + 1
  end
  return level
end

local step
local function plain(n) return (step(n)) end
local function boxed(n)
  local box = { n }
  return step(n) + #box - 1
end
local function spread(n, ...) return step(n) + select("#", ...) - 2 end
local indexed = setmetatable({}, { __index = function(_, key) return (plain(key)) end })

local depth, is_looking
function step(above)
  if above == 0 then return is_looking and look(depth) or 0 end
  if above % 23 == 0 then return (select(2, assert(pcall(plain, above - 1)))) end
  if above % 17 == 0 then return indexed[above - 1] end
  if above % 11 == 0 then return (spread(above - 1, 1, 2)) end
  if above % 5 == 0 then return (boxed(above - 1)) end
  return (plain(above - 1))
end

local levels = 0
for round = 1, 300 do
  depth, is_looking = 30 + round % 40, round % 25 == 0
  levels = levels + plain(depth)
end
print(levels)

local function descend(n) return n == 0 and debug.traceback("deep") or descend(n - 1) .. "" end
for _ = 1, 30 do descend(100) end
print((coroutine.wrap(descend)(100):gsub("[%w_]+%.lua", "")))
