-- Factors a matrix by Gaussian elimination.

local SIZE, ROUNDS = 200, 60
local total = 0.0
for round = 1, ROUNDS do
  local rows = {}
  for i = 1, SIZE do
    local row = {}
    for j = 1, SIZE do row[j] = 1.5 / (i + j + round) end
    row[i] = row[i] + 2.25
    rows[i] = row
  end
  for k = 1, SIZE - 1 do
    local pivot = rows[k]
    for i = k + 1, SIZE do
      local row = rows[i]
      local factor = row[k] / pivot[k]
      for j = k + 1, SIZE do row[j] = row[j] - factor * pivot[j] end
    end
  end
  total = total + rows[SIZE][SIZE]
end
print(string.format("%.6f", total))
