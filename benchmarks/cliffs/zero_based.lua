-- Arrays that start at 0, as code ported from C has them.
local size = tonumber(arg[1]) or 1

local sum = 0
for _ = 1, 3000 * size do
  local previous, current = {}, {}
  for column = 0, 63 do previous[column] = column end
  for _ = 1, 20 do
    current[0] = previous[0] + 1
    for column = 1, 63 do current[column] = (previous[column] + current[column - 1]) % 1009 end
    previous, current = current, previous
  end
  sum = sum + previous[63]
end
print(sum)
