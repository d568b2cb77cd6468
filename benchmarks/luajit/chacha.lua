-- The ChaCha20 stream cipher on C arrays, with a quarter round that takes the indices of its four words.
local bit, ffi = require "bit", require "ffi"
local bxor, rol = bit.bxor, bit.rol

---@alias Words table<integer, integer> A C array

---@type fun(x: Words, a: integer, b: integer, c: integer, d: integer)
local quarter = function(x, a, b, c, d)
  x[a] = x[a] + x[b]; x[d] = rol(bxor(x[d], x[a]), 16)
  x[c] = x[c] + x[d]; x[b] = rol(bxor(x[b], x[c]), 12)
  x[a] = x[a] + x[b]; x[d] = rol(bxor(x[d], x[a]), 8)
  x[c] = x[c] + x[d]; x[b] = rol(bxor(x[b], x[c]), 7)
end

local state = ffi.new("uint32_t[16]", { 0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, 1, 2, 3, 4, 5, 6, 7, 8 })
local block = ffi.new "uint32_t[16]"

local function next_block()
  ffi.copy(block, state, 64)
  for _ = 1, 10 do
    quarter(block, 0, 4, 8, 12); quarter(block, 1, 5, 9, 13); quarter(block, 2, 6, 10, 14); quarter(block, 3, 7, 11, 15)
    quarter(block, 0, 5, 10, 15); quarter(block, 1, 6, 11, 12); quarter(block, 2, 7, 8, 13); quarter(block, 3, 4, 9, 14)
  end
  for i = 0, 15 do block[i] = block[i] + state[i] end
  state[12] = state[12] + 1
end

---@param text string Its length is a multiple of 64
---@return string
local function encrypt(text)
  local input, output = ffi.cast("const uint8_t *", text), ffi.new("uint8_t[?]", #text)
  local stream = ffi.cast("uint8_t *", block)
  for offset = 0, #text - 1, 64 do
    next_block()
    for i = 0, 63 do output[offset + i] = bxor(input[offset + i], stream[i]) end
  end
  return ffi.string(output, #text)
end

local text = ("sixteen letters "):rep(4096)
for _ = 1, 500 do text = encrypt(text) end
print(text:byte(1, 8))
