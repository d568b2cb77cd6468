-- Finds the sum and the extremes of a list of integers, and counts those above a threshold.

local COUNT, ROUNDS = 5000, 20000
local values = {}
for i = 1, COUNT do values[i] = i * 7919 % 10007 end
local checksum = 0
for round = 1, ROUNDS do
  local sum, least, most, above, threshold = 0, values[1], values[1], 0, round % 10007
  for i = 1, #values do
    local value = values[i]
    sum = sum + value
    if value < least then least = value end
    if value > most then most = value end
    if value > threshold then above = above + 1 end
  end
  checksum = (checksum + sum + least + most + above) % 1000003
end
print(checksum)
