-- MD5 with `bit`, in the usual style: a small function for each round, and 64 calls written out as loops of four.
local bit = require "bit"
local band, bor, bxor, bnot, rol, lshift, tobit = bit.band, bit.bor, bit.bxor, bit.bnot, bit.rol, bit.lshift, bit.tobit

local K = {}
for i = 1, 64 do K[i] = tobit(math.floor(math.abs(math.sin(i)) * 2 ^ 32)) end

---@alias Mixer fun(b: integer, c: integer, d: integer): integer
---@type Mixer, Mixer, Mixer, Mixer
local F, G, H, I =
  function(b, c, d) return bor(band(b, c), band(bnot(b), d)) end,
  function(b, c, d) return bor(band(b, d), band(c, bnot(d))) end,
  function(b, c, d) return bxor(b, c, d) end,
  function(b, c, d) return bxor(c, bor(b, bnot(d))) end

---@type fun(mix: Mixer, a: integer, b: integer, c: integer, d: integer, word: integer, shift: integer, k: integer): integer
local step = function(mix, a, b, c, d, word, shift, k) return tobit(rol(a + mix(b, c, d) + word + k, shift) + b) end

---@param state integer[]
---@param X integer[] The block's sixteen words, from 1
local function transform(state, X)
  local a, b, c, d = state[1], state[2], state[3], state[4]
  for i = 0, 12, 4 do
    a = step(F, a, b, c, d, X[i + 1], 7, K[i + 1])
    d = step(F, d, a, b, c, X[i + 2], 12, K[i + 2])
    c = step(F, c, d, a, b, X[i + 3], 17, K[i + 3])
    b = step(F, b, c, d, a, X[i + 4], 22, K[i + 4])
  end
  for i = 16, 28, 4 do
    a = step(G, a, b, c, d, X[(5 * i + 1) % 16 + 1], 5, K[i + 1])
    d = step(G, d, a, b, c, X[(5 * i + 6) % 16 + 1], 9, K[i + 2])
    c = step(G, c, d, a, b, X[(5 * i + 11) % 16 + 1], 14, K[i + 3])
    b = step(G, b, c, d, a, X[(5 * i) % 16 + 1], 20, K[i + 4])
  end
  for i = 32, 44, 4 do
    a = step(H, a, b, c, d, X[(3 * i + 5) % 16 + 1], 4, K[i + 1])
    d = step(H, d, a, b, c, X[(3 * i + 8) % 16 + 1], 11, K[i + 2])
    c = step(H, c, d, a, b, X[(3 * i + 11) % 16 + 1], 16, K[i + 3])
    b = step(H, b, c, d, a, X[(3 * i + 14) % 16 + 1], 23, K[i + 4])
  end
  for i = 48, 60, 4 do
    a = step(I, a, b, c, d, X[(7 * i) % 16 + 1], 6, K[i + 1])
    d = step(I, d, a, b, c, X[(7 * i + 7) % 16 + 1], 10, K[i + 2])
    c = step(I, c, d, a, b, X[(7 * i + 14) % 16 + 1], 15, K[i + 3])
    b = step(I, b, c, d, a, X[(7 * i + 5) % 16 + 1], 21, K[i + 4])
  end
  state[1], state[2], state[3], state[4] = tobit(state[1] + a), tobit(state[2] + b), tobit(state[3] + c), tobit(state[4] + d)
end

---@param message string
---@return string
local function md5(message)
  local bits, length = #message * 8, {}
  for i = 1, 8 do length[i], bits = string.char(bits % 256), math.floor(bits / 256) end
  message = message .. "\128" .. ("\0"):rep((55 - #message) % 64) .. table.concat(length)
  local state, X = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 }, {}
  for start = 1, #message, 64 do
    for i = 1, 16 do
      local b0, b1, b2, b3 = message:byte(start + 4 * i - 4, start + 4 * i - 1)
      X[i] = bor(b0, lshift(b1, 8), lshift(b2, 16), lshift(b3, 24))
    end
    transform(state, X)
  end
  local digits = {}
  for i = 1, 4 do digits[i] = bit.tohex(bit.bswap(state[i])) end
  return table.concat(digits)
end

assert(md5 "abc" == "900150983cd24fb0d6963f7d28e17f72")
local digest = ""
for _ = 1, 1200 do digest = md5(digest .. ("0123456789abcdef"):rep(2000)) end
print(digest)
