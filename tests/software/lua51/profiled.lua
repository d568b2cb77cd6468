-- Profiles some work in the host that runs it, and gives the function that has most of the time.
local gibbous = require "gibbous"

local function busy()
  local stop, sum = os.clock() + 0.3, 0
  while os.clock() < stop do
    for i = 1, 1e5 do sum = sum + i % 7 end
  end
  return sum
end

local name = os.tmpname()
assert(gibbous.start_profile())
busy()
assert(gibbous.stop_profile() and gibbous.write_profile(name .. ".txt"))
local file = assert(io.open(name .. ".txt"))
local report = file:read "*a"
assert(file:close() and os.remove(name) and os.remove(name .. ".txt"))
return "most time in " .. report:match "function\n[^\n]* (%S+) %("
