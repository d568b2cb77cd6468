-- A new generator for every few values.
local size = tonumber(arg[1]) or 1

local sum = 0
for round = 1, 100000 * size do
  local generate = coroutine.wrap(function()
    for value = 1, 3 do coroutine.yield(round + value) end
  end)
  for value in generate do sum = sum + value end
end
print(sum)
