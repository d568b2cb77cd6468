-- Records under large random numbers, looked up in another order.
local size = tonumber(arg[1]) or 1

local count, owners, sum = 300000 * size, {}, 0
for index = 1, count do owners[index * 2654435761 % 4294967296] = index end
for round = 1, 4 do
  for index = 1, count do sum = sum + owners[((index * 31 + round) % count + 1) * 2654435761 % 4294967296] end
end
print(sum)
