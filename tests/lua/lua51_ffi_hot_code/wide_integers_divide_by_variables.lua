local bit = require "bit"
local edges = { 0LL, 1LL, 2LL, 3LL, 10LL, -1LL, -2LL, -7LL, 0x7fffffffffffffffLL, 0x8000000000000000LL, 0x4000000000000001LL }
for _, zero in ipairs { 0LL, 0ULL } do
  local divide = loadstring "local a, b, bit = ... return a / b, a % b, tonumber(bit.rshift(a, 1)), tonumber(bit.rshift(a, 64))"
  local total, floats = 0ULL, 0
  for _ = 1, 20 do
    for _, dividend in ipairs(edges) do
      for _, divisor in ipairs(edges) do
        local quotient, rest, half, whole = divide(dividend + zero, divisor + zero, bit)
        total, floats = (total * 31 + quotient) * 31 + rest, floats * 0.5 + half + whole
      end
    end
  end
  print(total, ("%.17g"):format(floats))
end
