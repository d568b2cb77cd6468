-- Many coroutines with captured variables, resumed and replaced in turn. The argument multiplies the size.
local gaps = require "gaps"
local count = 50000 * (tonumber(arg[1]) or 1)
local function body()
  local state = { 0 }
  ---@return integer
  local function step() state = { state[1] + 1 } return state[1] end
  while true do coroutine.yield(step()) end
end
local tasks, sum = {}, 0
for round = 0, 8 * count do
  gaps.tick()
  local index = round % count + 1
  if round < count or round % 3 == 0 then tasks[index] = coroutine.wrap(body) end
  sum = sum + tasks[index]()
end
print(sum)
gaps.report()
