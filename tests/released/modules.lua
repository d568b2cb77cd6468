-- What the manual said of the modules that `require` finds by itself, and of numbers in the FFI.
local ffi, bit = require "ffi", require "bit"

print(bit.tohex(bit.bxor(bit.rol(0x12345678, 8), bit.bswap(1))), bit.lshift(1, 31), bit.arshift(-256, 4))
local list = require "table.new" (4, 0)
list[1] = true
require "table.clear" (list)
print(#list, table.new ~= nil, rawget(_G, "ffi"), rawget(_G, "bit"))

ffi.cdef [[
typedef struct { double x, y; } point;
enum phase { WAXING, WANING };
int snprintf(char *, size_t, const char *, ...);
]]
local text = ffi.new("char[?]", 32)
print(ffi.string(text, ffi.C.snprintf(text, 32, "%d %lld %g", 1, 2, 3.0)))
print(ffi.new("uint64_t[1]", -1)[0], ffi.new("int8_t[1]", 200.9)[0], ffi.new("int64_t", -7) / 2, ffi.new("float[1]", 2)[0])
print(ffi.new("enum phase[1]", "WANING")[0] == "WANING", ffi.sizeof "point", ffi.offsetof("point", "y"), ffi.abi "64bit")
local point = ffi.metatype("point", { __idiv = function(p, n) return p.x // n end })
print(point(7, 8) // 2, ffi.istype(point, point()), (pcall(function() return ffi.cast("int *", nil)[0] end)))
local callback = ffi.cast("int (*)(int)", function(n) return n + 1 end)
print(callback(41))
callback:free()
