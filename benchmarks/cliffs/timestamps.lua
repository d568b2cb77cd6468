-- Readings under their time in milliseconds, of which the oldest expire.
local size = tonumber(arg[1]) or 1

local readings, sum, start = {}, 0, 1700000000000
for tick = 1, 1500000 * size do
  readings[start + tick * 1000] = tick % 100
  local expired = start + (tick - 50000 * size) * 1000
  sum = sum + (readings[expired] or 0)
  readings[expired] = nil
end
print(sum)
