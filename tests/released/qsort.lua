local ffi = require "ffi"
ffi.cdef [[
typedef struct { int quot, rem; } div_t;
div_t div(int, int);
void qsort(void *, size_t, size_t, int (*)(const int *, const int *));
]]
print(ffi.C.div(17, 5).rem)  --> 2
local numbers = ffi.new("int[3]", 30, 10, 20)
ffi.C.qsort(numbers, 3, ffi.sizeof "int", function(a, b) return a[0] - b[0] end)
