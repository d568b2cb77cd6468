local ffi = require "ffi"
local edges = { 0LL, 1LL, -1LL, 7LL, -7LL, 2LL ^ 51, 2LL ^ 53 + 1, 0x7fffffffffffffffLL, -0x7fffffffffffffffLL - 1, 0x123456789abcdefLL }
local floats = { 0.5, -1.5, 2 ^ 31, 2 ^ 51 + 1, 2 ^ 63, 2 ^ 63 + 2048, 2 ^ 64 + 4096, 2 ^ 66, -2 ^ 64, 0 / 0 }
local signed, unsigned, narrow = ffi.new "int64_t[1]", ffi.new "uint64_t[1]", ffi.new "uint32_t[1]"
local cases = {
  function(x) return x / 10 + x % 10 * 3 + x / 8 + x % 8 + x / 0x7fffffffffffffffLL end,
  function(x) x = x + 0ULL return x / 10 + x % 7 + x / 16 + x % 16 + x % 0x7fffffffffffffffULL end,
  function(x, i) return bit.bxor(bit.rol(x, i), bit.arshift(x, i), bit.rshift(x, 7), bit.bswap(x), bit.ror(x, 13)) end,
  function(x, _, f) return bit.bor(x, f) + bit.band(x + 0ULL, f) + bit.tobit(f) end,
  function(x, _, f) return (x + f) * 3 + (x * 1ULL - f) + (x < f and 1 or 0) + (x + 0ULL <= f and 2 or 0) end,
  function(_, _, f) signed[0], unsigned[0], narrow[0] = f, f, f return signed[0] * 5 + unsigned[0] + narrow[0] end,
  function(x) return 0ULL + tonumber(x) / 4 + tonumber(x + 0ULL) / 2 end,
}
for _, case in ipairs(cases) do
  local hash = 0ULL
  for i = 1, 3000 do hash = hash * 31 + case(edges[i % 10 + 1], i, floats[math.floor(i / 10) % 10 + 1]) end
  print(hash)
end
