-- Consecutive keys that start far from 1, read again and again.
local size = tonumber(arg[1]) or 1

local totals, count, sum = {}, 400000 * size, 0
for order = 70000001, 70000000 + count do totals[order] = order % 13 end
for _ = 1, 20 do
  for order = 70000001, 70000000 + count do sum = sum + totals[order] end
end
print(sum)
