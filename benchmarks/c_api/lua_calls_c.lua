-- Small C functions and a C closure, called from a loop.
local native = require "native"

local total, level = 0, 0.0
for i = 1, 8000000 do
  local byte, length = native.first_byte("gibbous")
  total = native.add(total, byte + length)
  level = native.halve(level + i)
end
print(total, level)
