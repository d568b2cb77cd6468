local ffi = require "ffi"

ffi.cdef [[
__attribute__((packed)) struct squeezed { char c; int x; };
struct outer { char c; __attribute__((packed)) struct { char d; int x; } y; };
__attribute__((aligned(16))) struct roomy { char c; };
typedef struct later __attribute__((aligned(32))) raised_early;
struct later { int x; };
struct early { char c; raised_early y; };
struct narrowed { char c; int x : 8 __attribute__((mode(QI))); };
]]
for tag, layout in pairs { squeezed = "5 1", outer = "6 1", roomy = "16 16", early = "64 32", narrowed = "2 1" } do
  assert(ffi.sizeof("struct " .. tag) .. " " .. ffi.alignof("struct " .. tag) == layout, tag)
end
