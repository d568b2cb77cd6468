local ffi = require "ffi"
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
  print((table.concat(parts, " "):gsub("0x%x%x%x%x%x%x%x%x%x+", "ADDRESS"):gsub("[%w_]+%.lua:%d+: ", "")))
end
local function try(action) show(pcall(action)) end
ffi.cdef "long labs(long); size_t strlen(const char *); int snprintf(char *, size_t, const char *, ...);"
show(1LL + 1, 1LL - 2ULL, ffi.new("int", 3) * 2.7, -1ULL, 2LL ^ 62, -7LL / 2, -7LL % 2, 1LL / 0, 12i, type(1LL))
show(ffi.C.labs(-3), ffi.C.strlen "abc", ffi.new("int64_t[1]", 5)[0], ffi.new("uint32_t[1]", -1)[0])
show(tonumber(-1ULL), tonumber(2LL ^ 62 + 1), 1LL == 1, 1LL == 1.5, 1LL == "1", 0LL == nil, -1LL < 0, -1LL < 0ULL)
show(ffi.cast("int *", 16) - ffi.cast("int *", 4), ffi.cast("char *", 2 ^ 60) - ffi.cast("char *", 1))
for _, name in ipairs { "int8_t", "uint32_t", "int64_t", "uint64_t" } do
  local cells = {}
  for i, float in ipairs { -1.5, 2 ^ 32 + 5, 2 ^ 53 + 2, 2 ^ 63 + 2048, 2 ^ 64 + 4096, 2 ^ 65, -2 ^ 64, 0 / 0 } do
    cells[i] = ffi.new(name .. "[1]", float)[0]
  end
  show(name, unpack(cells))
end
show(0LL + (2 ^ 63 + 2048), 0ULL + (2 ^ 63 + 2048), ffi.new("float[1]", 2LL ^ 60 + 2LL ^ 36 + 1)[0])
local text = ffi.new "char[64]"
ffi.C.snprintf(text, 64, "%g %d %lld", 1, ffi.new("int", 2), 3LL)
show(ffi.string(text), ffi.cast("int64_t (*)(int64_t)", function(x) return type(x) == "cdata" and x + 1 end)(4))
show(bit.band(-1LL, 2 ^ 40 + 0.75), bit.bor(0ULL, -1), bit.lshift(1LL, 65), bit.tobit(2LL ^ 32 + 5), bit.tohex(-2LL))
show(bit.tobit(2251799813685249), bit.tobit(4503599627370495), bit.tobit(-2251799813685249), bit.tobit(2.5))
try(function() return 1LL + "1" end)
try(function() return (bit.band(text, 1)) end)
