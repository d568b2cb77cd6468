-- Multiplies matrices of rows, going down the columns of the second.

local SIZE, ROUNDS = 120, 40
local a, b, c = {}, {}, {}
for i = 1, SIZE do
  a[i], b[i], c[i] = {}, {}, {}
  for j = 1, SIZE do
    a[i][j], b[i][j] = (i - j + 0.5) / SIZE, (i + j + 0.5) / SIZE
  end
end
local total = 0.0
for round = 1, ROUNDS do
  for i = 1, SIZE do
    for j = 1, SIZE do
      local sum = 0
      for k = 1, SIZE do sum = sum + a[i][k] * b[k][j] end
      c[i][j] = sum
    end
  end
  total = total + c[round][round]
end
print(string.format("%.6f", total))
