-- Code compiled while all closures of a function shared an upvalue is not used for those made after it has died.
local function summer(step)
  return function(count)
    local sum = 0
    for _ = 1, count do sum = sum + step end
    return sum
  end
end
local function factory(value) return function() return function() return value end end end
for value = 1, 4 do
  assert(summer(value)(10000) == 10000 * value)
  do
    local make, sum = factory(value), 0
    for _ = 1, 5000 do sum = sum + make()() end
    assert(sum == 5000 * value)
  end
  collectgarbage()
  collectgarbage()
end
