-- Arguments that a function passes to itself in registers arrive whatever happens on the way in.
local function walk(depth, scale, list, flag, spare, a, b, c, d)
  if depth == 0 then return scale + list[1] + (flag and 1 or 0) + (spare or 0) + a + 2 * b + 3 * c + 4 * d end
  local result = walk(depth - 1, scale * 1, list, not flag, spare, b, c, d, a)
  return result
end
for _ = 1, 1000 do assert(walk(8, 0.5, { 1 }, true, nil, 1, 2, 3, 4) == 32.5) end
assert(walk(9, 2, { 1 }, true, 100, 1, 2, 3, 4.5) == 128.5)
-- The stack has to grow many times, and a collection is due at some entry.
assert(walk(20000, 0.5, { 1 }, true, nil, 1, 2, 3, 4) == 32.5)

local function count(depth, step, label)
  if depth <= 0 then return label end
  local garbage = ("x"):rep(depth % 7 * 100)
  if depth == 50 then return (count(depth - step)) end
  if depth == 60 then return (count(depth - 0.5, step, garbage, "extra")) end
  return (count(depth - (step or 1), step, label))
end
for _ = 1, 1000 do assert(count(9, 1, "done") == "done") end
assert(count(55, 1, "done") == nil and count(62, 1, "done") == ("x"):rep(400))
assert(select(2, pcall(walk, -1, 0.5, { 1 }, true, nil, 1, 2, 3, 4)):find("stack overflow"))
