local ffi = require "ffi"

local words, low = ffi.new("int64_t[1]"), ffi.new("int32_t[1]")

local function third(word)
  words[0] = word
  low[0] = math.floor(tonumber(words[0]) / 3)
  return low[0]
end

local function tenth(word) return math.floor(tonumber(word) / 10) % 1000 end

for _ = 1, 3000 do
  assert(third(100) == 33 and third(-2 ^ 63) == 1431655936)
  assert(tenth(12345LL) == 234 and tenth(0x7000000000000007LL) == tenth(0x7000000000000000LL))
  assert(tenth(0x7000000000000007LL) == math.floor(7 * 2 ^ 60 / 10) % 1000)
end
