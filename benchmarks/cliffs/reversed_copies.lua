-- Short lists filled from their last key to their first.
local size = tonumber(arg[1]) or 1

local sum = 0
for round = 1, 100000 * size do
  local length, reversed = round % 20 + 1, {}
  for index = 1, length do reversed[length + 1 - index] = index end
  sum = sum + #reversed + reversed[1]
end
print(sum)
