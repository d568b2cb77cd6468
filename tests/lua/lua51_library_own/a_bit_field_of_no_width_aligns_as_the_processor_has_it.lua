-- On Arm `int:0` also aligns the struct that it is in, and on x86-64 it does not.
local ffi = require "ffi"
ffi.cdef "struct gapped { char a; int:0; char b; }; struct around { char c; struct gapped inner; };"
assert(ffi.offsetof("struct gapped", "b") == 4)
assert(ffi.sizeof "struct around" == (ffi.arch == "arm64" and 12 or 6))
