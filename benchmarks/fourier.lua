-- Strided float arithmetic and trigonometry: a fast Fourier transform there and back.
local sin, cos, pi = math.sin, math.cos, math.pi

---@param re number[]
---@param im number[]
---@param sign -1|1
local function transform(re, im, sign)
  local size, j = #re, 0
  for i = 0, size - 2 do
    if i < j then
      re[i + 1], re[j + 1], im[i + 1], im[j + 1] = re[j + 1], re[i + 1], im[j + 1], im[i + 1]
    end
    local bit = math.floor(size / 2)
    while bit <= j do j, bit = j - bit, math.floor(bit / 2) end
    j = j + bit
  end
  local half = 1
  while half < size do
    for k = 1, half do
      local angle = sign * pi * (k - 1) / half
      local c, s = cos(angle), sin(angle)
      for low = k, size, 2 * half do
        local high = low + half
        local x, y = re[high] * c - im[high] * s, re[high] * s + im[high] * c
        re[high], im[high] = re[low] - x, im[low] - y
        re[low], im[low] = re[low] + x, im[low] + y
      end
    end
    half = half * 2
  end
end

local size, re, im, energy = 4096, {}, {}, 0.0
for i = 1, size do re[i], im[i] = sin(i / 7) + i % 5, 0.0 end
for round = 1, 150 do
  transform(re, im, -1)
  energy = energy + math.sqrt(re[round] ^ 2 + im[round] ^ 2)
  transform(re, im, 1)
  for i = 1, size do re[i], im[i] = re[i] / size, im[i] / size end
end
print(string.format("%.4f", energy))
