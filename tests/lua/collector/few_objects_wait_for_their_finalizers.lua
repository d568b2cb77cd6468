-- An object with a finalizer may own far more than it takes, so dead ones may not pile up in a small heap.
local function most_waiting(count, garbage)
  collectgarbage()
  local waiting, most = 0, 0
  local owner = { __gc = function() waiting = waiting - 1 end }
  for i = 1, count do
    setmetatable({}, owner)
    waiting = waiting + 1
    most = math.max(most, waiting)
    assert(#(garbage .. i) > #garbage)
  end
  return most
end

local kilobytes = ("x"):rep(40):rep(100)
collectgarbage "generational"
assert(most_waiting(10000, "") < 1000)
assert(most_waiting(1000, kilobytes) < 50)
collectgarbage "incremental"
assert(most_waiting(1000, kilobytes) < 50)
