local ffi = require "ffi"

ffi.cdef [[
typedef __declspec(align(32)) struct { char byte; } after_typedef;
__declspec(align(32)) typedef union { char byte; } before_typedef;
__declspec(align(32)) struct tagged { char byte; };
struct holder { char first; __declspec(align(32)) struct { char byte; } inner; char last; };
struct plain { char byte; };
typedef __declspec(align(32)) struct plain already_defined;
]]
local sizes = { after_typedef = 32, before_typedef = 32, ["struct tagged"] = 32, ["struct holder"] = 96, already_defined = 1 }
for name, size in pairs(sizes) do assert(ffi.sizeof(name) == size and ffi.alignof(name) == 32, name) end
assert(ffi.alignof "struct plain" == 1)
