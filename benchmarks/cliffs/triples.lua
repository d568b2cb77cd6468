-- Vectors that are made empty and filled by one assignment.
local size = tonumber(arg[1]) or 1

local sum, latest = 0, {}
for index = 1, 1000000 * size do
  local vector = {}
  vector[1], vector[2], vector[3] = index, 2, 3
  latest[index % 64 + 1] = vector
  sum = sum + #vector
end
print(sum, #latest)
