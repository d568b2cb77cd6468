local profile = require "jit.profile"

local function spin()
  local sum = 0
  for index = 1, 20000 do sum = sum + index % 7 end
  return sum
end

local calls, was_seen = 0, false
profile.start("li1", function(thread, samples, state)
  assert(thread ~= coroutine.running() and samples >= 1 and state:find "^[NICGJ]$")
  calls, was_seen = calls + 1, was_seen or profile.dumpstack(thread, "f", 1) == "spin"
end)
while calls < 3 or not was_seen do spin() end
profile.stop()
local final, deadline = calls, os.clock() + 0.02
while os.clock() < deadline do spin() end
assert(calls == final)

profile.start("i1", function() profile.stop() error "from the callback" end)
assert(select(2, pcall(function() while true do spin() end end)):find "from the callback")

-- A busy machine may give a run no sample in the right place, so each is repeated until it has one.
local name = os.tmpname()
local function expect(mode, pattern)
  local report
  for _ = 1, 50 do
    require("jit.p").start(mode .. "i1", name)
    require("jit.zone") "busy"
    deadline = os.clock() + 0.03
    while os.clock() < deadline do spin() end
    require("jit.p").stop()
    local file = assert(io.open(name))
    report = file:read "*a"
    file:close()
    if report:find(pattern) then return end
  end
  error(mode .. " gives " .. report)
end
expect("f", "%d%%  spin\n")
expect("rl", "%d  profilers_find_the_hot_function.lua:5\n")
expect("s", "spin\n  <%- +%d+%%  expect\n")
expect("zf", "busy\n  %-%- +%d+%%  ")
expect("fl", "spin\n  %-%- +%d+%%  profilers")
expect("G", ";expect;spin %d+\n")
expect("a", "%d%% |   for index = 1")
os.remove(name)
