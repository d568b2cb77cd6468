-- Counts values into bins, and adds the bins up. Each iteration may depend on the one before.

local COUNT, BINS, ROUNDS = 4000, 1000, 20000
local values, bins = {}, {}
for i = 1, COUNT do values[i] = i * 7919 % BINS + 1 end
local checksum = 0
for round = 1, ROUNDS do
  for bin = 1, BINS do bins[bin] = 0 end
  for i = 1, COUNT do
    local bin = values[i]
    bins[bin] = bins[bin] + 1
  end
  for bin = 2, BINS do bins[bin] = bins[bin] + bins[bin - 1] end
  checksum = checksum + bins[round % BINS + 1]
end
print(checksum)
