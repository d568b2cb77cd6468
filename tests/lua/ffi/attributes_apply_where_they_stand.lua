local ffi = require "ffi"

ffi.cdef [[
struct to_aligned { char c; int * __attribute__((aligned(16))) *p; };
struct loose_pointer { char c; int * __attribute__((aligned(2))) p; };
struct aligned_code { char c; int (__attribute__((aligned(16))) *f)(int); };
struct nameless { char c; __attribute__((aligned(16))) struct { int x; }; };
struct specified { char c; _Alignas(16) struct { int x; }; };
struct no_request { char c; _Alignas(0) int x; };
struct narrowed { char c; int x : 8 __attribute__((mode(QI))); };
typedef int lowered __attribute__((aligned(16), aligned(4)));
struct last_counts { char c; lowered x; };
typedef struct later __attribute__((aligned(32))) raised_early;
typedef struct later __attribute__((aligned(2))) lowered_early;
struct later { int x; };
typedef struct later __attribute__((aligned(2))) lowered_late;
struct early { char c; raised_early y; };
struct too_early { char c; lowered_early y; };
struct late { char c; lowered_late y; };
struct wide { unsigned x __attribute__((mode(TI))); };
]]
for tag, layout in pairs {
  to_aligned = "16 8", loose_pointer = "10 2", aligned_code = "16 8", nameless = "8 4", specified = "32 16",
  no_request = "8 4", narrowed = "2 1", last_counts = "8 4", early = "64 32", too_early = "8 4", late = "6 2", wide = "16 16",
} do
  assert(ffi.sizeof("struct " .. tag) .. " " .. ffi.alignof("struct " .. tag) == layout, tag)
end
assert(ffi.new("raised_early", 7).x == 7)

-- C does not need the value of these lengths and operands.
assert(ffi.typeof "void (*)(int n, int v[n], int w[*], int m[n + 1][3])" == ffi.typeof "void (*)(int, int *, int *, int (*)[3])")
assert(ffi.sizeof "char[1 ? 2 : 1 / 0]" == 2 and ffi.sizeof "char[(0 && 1 % 0) + (1 || 1 / 0)]" == 1)
assert(not pcall(ffi.sizeof, "char[0 ? 2 : 1 / 0]") and not pcall(ffi.sizeof, "char[1 && 1 / 0]"))
