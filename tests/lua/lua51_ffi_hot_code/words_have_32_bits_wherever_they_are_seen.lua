local ffi = require "ffi"
local band, bor, bxor, bnot, tobit = bit.band, bit.bor, bit.bxor, bit.bnot, bit.tobit
local lshift, rshift, arshift, rol, ror, bswap = bit.lshift, bit.rshift, bit.arshift, bit.rol, bit.ror, bit.bswap

-- The rare branch is an exit, at which the words are seen whole.
local function mix(a, b, rounds, rare)
  for i = 1, rounds do
    local c = bxor(ror(a, 2), rol(b, i), bswap(a))
    local sum = c + lshift(b, 9) + 0x7fffffff
    if i == rare then print(a, b, c, sum, a < 0, c / 2) end
    a, b = tobit(sum + rshift(a, i)), bor(arshift(c, 3), band(bnot(a), 0xffff0000))
  end
  return a, b
end
for _, rare in ipairs { 0, 0, 300, 301 } do print(mix(0x12345678, -7, 400, rare)) end
print(mix(2 ^ 40 + 0.5, "12", 3, 1))

-- Sums that leave the integer form round as doubles do.
local function grow(x, step)
  local low = 0
  for _ = 1, 400 do
    x = x + step + step + 1
    low = bxor(low, x + x + x)
  end
  return ("%.0f %d"):format(x, low)
end
for _, start in ipairs { 0, 1, 2 ^ 47 - 900, 2 ^ 51 - 900, 2 ^ 53 - 900, -2 ^ 51 - 900 } do print(grow(start, 2)) end

-- What is stored narrow comes back with the sign of the load.
local cell = ffi.new "union { uint32_t u32; int32_t i32; uint16_t u16; int16_t i16; uint8_t u8; int8_t i8; }"
local copy, total = ffi.new "uint8_t[4]", 0
for i = 1, 500 do
  local word = rol(i * 2654435, i)
  cell.i32 = word
  total = total + cell.u32 - cell.i32
  cell.u16 = word
  total = total + cell.i16 + cell.u16
  cell.i8 = word
  ffi.copy(copy, cell, 4)
  total = total + cell.u8 * cell.i8 + copy[3] + band(word, 0xffffffff) % 2 ^ 32
end
print(total)

local text = ("\1\128\255az"):rep(9)
local function three(first, last)
  local a, b, c = text:byte(first, last)
  return tostring(a) .. tostring(b) .. tostring(c)
end
local function sweep(from, to, span)
  local hash = 0
  for round = 1, 600 do
    local at = from + round % (to - from + 1)
    local seen = three(at, at + span)
    hash = bxor(rol(hash, 5), #seen, string.char(#seen, at % 256, round % 256):byte(1, 3))
  end
  return hash
end
print(sweep(1, 40, 2), sweep(1, 50, 2), sweep(1, 50, 1), sweep(1, 50, 7), sweep(-50, 50, 2), three(1, 2 ^ 40), three(2.5, 4.5))
local function pair(a, b) return string.char(a, b) end
for i = 1, 300 do assert(pair(i % 256, 0) == string.char(i % 256) .. "\0") end
print((pcall(pair, 1, 256)), (pcall(pair, -1, 0)))
