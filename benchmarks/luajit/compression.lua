-- A compressor of the LZ77 family on pointers: unaligned loads, a hash table of positions, and copies that overlap.
local bit, ffi = require "bit", require "ffi"
local band, bor, lshift, rshift = bit.band, bit.bor, bit.lshift, bit.rshift
local word_pointer = ffi.typeof "const uint32_t *"

---@alias Bytes any A `uint8_t *`

local positions = ffi.new "int32_t[4096]"

---@param input Bytes
---@param length integer
---@param output Bytes
---@return integer
local function compress(input, length, output)
  local at, out = 0, output
  ffi.fill(positions, ffi.sizeof(positions), 0xff)
  while at < length do
    local word, match = ffi.cast(word_pointer, input + at)[0], 0
    local slot = band(rshift(band(word, 0xffffff) * 40543, 8), 4095)
    local earlier = positions[slot]
    positions[slot] = at
    if earlier >= 0 and at - earlier < 65536 then
      while match < 127 and at + match < length and input[earlier + match] == input[at + match] do match = match + 1 end
    end
    if match >= 4 then
      out[0], out[1], out[2] = bor(match, 128), band(at - earlier, 255), rshift(at - earlier, 8)
      at, out = at + match, out + 3
    else
      out[0] = input[at]
      at, out = at + 1, out + 1
    end
  end
  return out - output
end

---@param input Bytes
---@param length integer
---@param output Bytes
---@return integer
local function expand(input, length, output)
  local finish, out = input + length, output
  while input < finish do
    local code = input[0]
    if code < 128 then
      out[0] = code
      input, out = input + 1, out + 1
    else
      local source = out - bor(input[1], lshift(input[2], 8))
      for i = 0, code - 129 do out[i] = source[i] end
      input, out = input + 3, out + (code - 128)
    end
  end
  return out - output
end

local words, seed = {}, 1
for i = 1, 40000 do
  seed = seed * 16807 % 2147483647
  words[i] = ({ "alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta" })[seed % 7 + 1] .. seed % 53
end
local text = table.concat(words, " ") .. "    "
local packed, unpacked, total = ffi.new("uint8_t[?]", #text), ffi.new("uint8_t[?]", #text), 0
for round = 1, 50 do
  local length = #text - 4 - round
  local size = compress(ffi.cast("const uint8_t *", text), length, packed + 0)
  assert(ffi.string(unpacked, expand(packed + 0, size, unpacked + 0)) == text:sub(1, length))
  total = total + size
end
print(total)
