-- An object with a finalizer may own far more than it takes, so dead ones may not pile up in a small heap.
local function most_waiting(count, garbage)
  local waiting, most = 0, 0
  local owner = { __gc = function() waiting = waiting - 1 end }
  for i = 1, count do
    setmetatable({}, owner)
    waiting = waiting + 1
    most = math.max(most, waiting)
    assert(#(garbage .. i) > #garbage)
  end
  collectgarbage()
  return most
end

local kilobytes = ("x"):rep(40):rep(100)
-- The first of these runs before any collection.
assert(most_waiting(10000, "") < 1000)
collectgarbage "generational"
assert(most_waiting(1000, kilobytes) < 50)
collectgarbage "incremental"
collectgarbage()
assert(most_waiting(1000, kilobytes) < 50)
