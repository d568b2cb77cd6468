local ffi = require "ffi"
ffi.cdef "typedef struct { short count; double items[?]; } list; typedef struct __attribute__((aligned(64))) { int x; } wide;"
local List = ffi.typeof "list"
local function bytes(count) return ffi.new("uint8_t[?]", count) end

for round = 1, 3000 do
  local count = round % 40
  local short, list, large, wide = bytes(count + 0.5), List(count), ffi.new "int[50]", ffi.new "wide"
  assert(ffi.sizeof(short) == count and ffi.sizeof(list) == ffi.sizeof(List, count))
  assert(ffi.cast("uintptr_t", ffi.cast("void *", wide)) % 64 == 0)
  for _, data in ipairs { short, list, large, wide } do
    local size = ffi.sizeof(data)
    assert(ffi.string(data, size) == ("\0"):rep(size))
    ffi.fill(data, size, 255)
  end
end
assert(not pcall(bytes, -1) and not pcall(bytes, 2 ^ 31) and not pcall(bytes, "x"))
