local ffi = require "ffi"
local bytes = ffi.new("uint8_t[80]")

for _, size in ipairs { 0, 1, 2, 3, 7, 8, 13, 63, 64, 65 } do
  local fill = loadstring(("local ffi, p, byte = ... ffi.fill(p + 1, %d, byte) return p[1]"):format(size))
  local clear = loadstring(("local ffi, p = ... ffi.fill(p, %d)"):format(size + 2))
  for byte = -300, 2000, 1 do
    clear(ffi, bytes)
    assert(fill(ffi, bytes, byte) == (size > 0 and byte % 256 or 0))
    assert(ffi.string(bytes, size + 2) == "\0" .. string.char(byte % 256):rep(size) .. "\0")
  end
end

local grown = ("x"):rep(41)
for round = 1, 3000 do
  ffi.fill(bytes, 80, 1)
  local text = round > 2900 and grown .. round or tostring(round)
  ffi.copy(bytes, text)
  ffi.copy(bytes + 70, "hello")
  assert(ffi.string(bytes, #text + 2) == text .. "\0\1" and ffi.string(bytes + 69, 8) == "\1hello\0\1")
end
