-- A loop sees what C code has written in an earlier iteration, even if its first iteration calls nothing.
local ffi = require "ffi"
ffi.cdef "void *memset(void *, int, size_t);"
local source = ffi.new("uint8_t[6]", 0, 1, 2, 3, 4, 5)
local writers = {
  "ffi.fill(bytes, 1, i)",
  "ffi.copy(bytes, source + i, 1)",
  "ffi.C.memset(bytes, i, 1)",
}
for _, writer in ipairs(writers) do
  local sum = assert(load([[
    local ffi, source = ...
    return function(bytes, count)
      local total, first = bytes[0], true
      for i = 1, count do
        total = total + bytes[0]
        if not first then ]] .. writer .. [[ end
        first = false
      end
      return total
    end]]))(ffi, source)
  local bytes = ffi.new "uint8_t[8]"
  for _ = 1, 5000 do
    bytes[0] = 0
    assert(sum(bytes, 5) == 9, writer)
  end
end
