-- Many loaded functions that have run, replaced in turn. The argument multiplies the size.
local gaps = require "gaps"
local count = 20000 * (tonumber(arg[1]) or 1)
local source = "local point = ... return { x = point.x + %d, y = math.max(point.y, %d), name = 'point%d' }"
local functions, point, sum = {}, { x = 1, y = 2 }, 0
for round = 0, 3 * count do
  gaps.tick()
  local made = assert(load(source:format(round, round, round)))
  functions[round % count + 1] = made
  sum = sum + made(point).x
end
print(#functions, sum)
gaps.report()
