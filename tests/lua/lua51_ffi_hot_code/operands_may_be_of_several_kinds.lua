local ffi, bit = require "ffi", require "bit"
ffi.cdef "typedef struct { void *link; } holder;"
local longs, floats, bytes = ffi.new "int64_t[1]", ffi.new "double[1]", ffi.new("uint8_t[4]", 1, 2, 3, 4)
local holder = ffi.new("holder", bytes)

-- Each operation gets hot on the first three values, and then meets the others.
local function try(values, operation)
  local shown = {}
  for round = 1, 3000 do
    local index = round % (round < 2900 and 3 or #values) + 1
    local ok, result = pcall(operation, values[index] or nil)
    local text = ok and tostring(result) or "error"
    assert(text == (shown[index] or text))
    shown[index] = text
  end
  print(table.concat(shown, " "))
end

for _, values in ipairs { { 2, -3LL, 2.5, 1ULL, "1", true }, { -1LL, 3ULL, ffi.new("int8_t", -2), 3, false } } do
  for _, body in ipairs {
    "return -7LL / x", "return x - 1ULL", "return x * x", "return -1LL < x", "return 3LL == x", "return tonumber(x)",
    "return bit.bxor(x, -1)", "return bit.rshift(-1LL, x)", "longs[0] = x return longs[0]", "floats[0] = x return floats[0]",
    "return (bytes + 2)[bit.band(x, 1)]",
    "local y = ffi.cast('int64_t', x) return rawequal(x, y) and 'same' or type(x) == 'string' or y",
  } do
    local source = "local ffi, bit, longs, floats, bytes = ... return function(x) " .. body .. " end"
    try(values, loadstring(source)(ffi, bit, longs, floats, bytes))
  end
end

local addresses = { bytes, "abcd", bytes + 1, ffi.cast("void *", bytes), 7 }
try(addresses, function(x) return ffi.string(x, 2):byte(2) end)
try({ bytes, false, bytes + 1, 7 }, function(x) return bytes + 1 == x end)
-- One of these is the whole of the new struct, and the others are its member.
try({ bytes, holder, bytes + 1 }, function(x) return ffi.cast("uint8_t *", ffi.new("holder", x).link) - bytes end)
