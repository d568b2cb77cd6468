-- Arithmetic in 64 bits: FNV-1a, a MurmurHash of eight bytes at a time, and two generators with their state in objects.
local bit, ffi = require "bit", require "ffi"
local bxor, lshift, rshift, rol = bit.bxor, bit.lshift, bit.rshift, bit.rol
local u64 = ffi.typeof "uint64_t"

---@param high integer
---@param low integer
---@return integer wide A `uint64_t`
local function wide(high, low) return u64(high) * 2 ^ 32 + low end

local FNV_BASIS, FNV_PRIME = wide(0xcbf29ce4, 0x84222325), wide(0x100, 0x1b3)
local MURMUR, GOLDEN = wide(0xc6a4a793, 0x5bd1e995), wide(0x9e3779b9, 0x7f4a7c15)

---@param text string
---@return integer
local function fnv(text)
  local hash = FNV_BASIS
  for i = 1, #text do hash = bxor(hash, text:byte(i)) * FNV_PRIME end
  return hash
end

---@param text string
---@param seed integer
---@return integer
local function murmur(text, seed)
  local words, hash = ffi.cast("const uint64_t *", text), bxor(seed, MURMUR * #text)
  for i = 0, #text / 8 - 1 do
    local word = words[i] * MURMUR
    hash = bxor(hash, bxor(word, rshift(word, 47)) * MURMUR) * MURMUR
  end
  return bxor(hash, rshift(hash, 47))
end

---@class Xoshiro
---@field s table<integer, integer> A C array
local Xoshiro = {}

---@return integer
function Xoshiro:next()
  local s = self.s
  local result, shifted = rol(s[1] * 5, 7) * 9, lshift(s[1], 17)
  s[2], s[3] = bxor(s[2], s[0]), bxor(s[3], s[1])
  s[1], s[0] = bxor(s[1], s[2]), bxor(s[0], s[3])
  s[2], s[3] = bxor(s[2], shifted), rol(s[3], 45)
  return result
end

local xorshift_state = GOLDEN

---@return integer
local function xorshift()
  local x = xorshift_state
  x = bxor(x, lshift(x, 13))
  x = bxor(x, rshift(x, 7))
  xorshift_state = bxor(x, lshift(x, 17))
  return xorshift_state
end

local hash, text = GOLDEN, ("the quick brown fox jumps over a lazy do"):rep(100)
for _ = 1, 20000 do hash = murmur(text, bxor(hash, fnv(text))) end
for _ = 1, 100000 do hash = murmur(text, hash) end

local generator = ffi.metatype("struct { uint64_t s[4]; }", { __index = Xoshiro }) { { hash, GOLDEN, MURMUR, FNV_BASIS } }
local counts, sum = ffi.new "int32_t[1000]", 0
for _ = 1, 30000000 do
  local bucket = tonumber(generator:next() % 1000) --[[@as integer]]
  counts[bucket] = counts[bucket] + 1
end
for _ = 1, 4000000 do sum = sum + tonumber(rshift(xorshift(), 11)) * 2 ^ -53 end
print(hash, counts[0], counts[999], ("%.3f"):format(sum))
