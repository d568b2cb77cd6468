-- Checksums of a string, a byte at a time: CRC-32 from a table, Adler-32, and a hash in 32 bits.
local bit = require "bit"

local CRC = {}
for byte = 0, 255 do
  local value = byte
  for _ = 1, 8 do value = bit.bxor(bit.rshift(value, 1), bit.band(0xEDB88320, -bit.band(value, 1))) end
  CRC[byte] = value
end

---@param text string
---@return integer
local function crc32(text)
  local crc = 0xFFFFFFFF
  for i = 1, #text do crc = bit.bxor(bit.rshift(crc, 8), CRC[bit.band(bit.bxor(crc, text:byte(i)), 0xFF)]) end
  return bit.bnot(crc)
end

---@param text string
---@return integer
local function adler32(text)
  local low, high = 1, 0
  for i = 1, #text do
    low = (low + string.byte(text, i)) % 65521
    high = (high + low) % 65521
  end
  return bit.bor(bit.lshift(high, 16), low)
end

---@param text string
---@return integer
local function one_at_a_time(text)
  local hash = 0
  for i = 1, #text do
    hash = hash + text:byte(i)
    hash = hash + bit.lshift(hash, 10)
    hash = bit.bxor(hash, bit.rshift(hash, 6))
  end
  return bit.tobit(hash + bit.lshift(hash, 3))
end

assert(bit.tohex(crc32 "123456789") == "cbf43926")
local sum = 0
for round = 1, 500 do
  local text = (round .. ":" .. sum .. " pack my box with five dozen liquor jugs"):rep(1000)
  sum = bit.bxor(crc32(text), adler32(text), one_at_a_time(text))
end
print(sum)
