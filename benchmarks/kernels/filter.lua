-- Filters a signal: each sample is a sum of products, which has to be added up in order.

local SAMPLES, TAPS, ROUNDS = 20000, 64, 100
local signal, weights, out = {}, {}, {}
for i = 1, SAMPLES + TAPS do signal[i] = (i * 37 % 101) / 101 + 0.001 end
for j = 1, TAPS do weights[j] = 1 / (j + 0.5) end
local total = 0.0
for round = 1, ROUNDS do
  for i = 1, SAMPLES do
    local sum = 0.0
    for j = 1, TAPS do sum = sum + weights[j] * signal[i + j] end
    out[i] = sum
  end
  total = total + out[round]
end
print(string.format("%.6f", total))
