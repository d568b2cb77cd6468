-- The stress modes choose their own pace, which shows as finalizers that run though little has been allocated.
local function cycles(rounds)
  collectgarbage()
  local count, is_counting = 0, true
  local function arm() setmetatable({}, { __gc = function() if is_counting then count = count + 1 arm() end end }) end
  arm()
  for i = 1, rounds do LAST = { i, i, i } end
  is_counting = false
  return count
end

local live = {}
for i = 1, 3000 do live[i] = { i } end
collectgarbage("generational", 100, 100)
-- They do so at random, so one look is not enough.
for _ = 1, 10 do
  if cycles(500) > 0 then return end
end

local seldom = cycles(30000)
collectgarbage("generational", 5, 100)
assert(cycles(30000) > 2 * seldom)

collectgarbage("incremental", 400, 100, 13)
seldom = cycles(60000)
collectgarbage("incremental", 120, 100, 13)
assert(cycles(60000) > 2 * seldom)

local function steps(kilobytes)
  collectgarbage()
  local count = 1
  while not collectgarbage("step", kilobytes) do count = count + 1 end
  return count
end
collectgarbage("incremental", 200, 20, 7)
local small_steps = steps(0)
collectgarbage("incremental", 200, 400, 7)
assert(4 * steps(0) < small_steps)
collectgarbage("incremental", 200, 100, 13)
assert(4 * steps(0) < small_steps)
assert(steps(16) < steps(2))

-- A program that stops the collector and takes a step now and then keeps up with its garbage.
collectgarbage "stop"
local before = collectgarbage "count"
for frame = 1, 200 do
  for i = 1, 500 do LAST = { frame, i } end
  collectgarbage "step"
end
assert(collectgarbage "count" < 3 * before and #live == 3000)
