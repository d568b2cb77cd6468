local ffi, fails = require "ffi", require "fails"

ffi.cdef [[
typedef struct { int quot, rem; } div_t;
typedef struct { long quot, rem; } ldiv_t;
int abs(int); long labs(long); size_t strlen(const char *); float powf(float, float); long double fabsl(long double);
div_t div(int, int); ldiv_t ldiv(long, long); complex conj(complex);
int snprintf(char *, size_t, const char *, ...);
long strtol(const char *, char **, int);
int fputs(const char *, void *);
int close(int);
extern int opterr;
int not_in_any_library(void);
]]
local C, m = ffi.C, ffi.load "m"

for i = 1, 3000 do
  assert(C.abs(-i) == i and C.labs(-i << 40) == i << 40 and math.type(C.strlen "four") == "integer")
  assert(m.powf(2, 3) == 8 and C.div(i, 7).rem == i % 7 and C.ldiv(i << 33, 1 << 32).quot == 2 * i)
end
assert(m.fabsl(-1.5) == 1.5 and m.conj(ffi.new("complex", 1, 2)).im == -2)
assert(rawequal(C.abs, C.abs) and ffi.cast("int (*)(int)", ffi.cast("void *", C.abs))(-3) == 3)

local buffer = ffi.new "char[200]"
C.snprintf(buffer, 200, "%d %lld %g %s %c %g %s %d", -1, 1 << 40, 2.0, "text", ffi.new("char", 65), ffi.new("float", 0.5),
  ffi.new("char[3]", "ab"), true)
assert(ffi.string(buffer) == "-1 1099511627776 2 text A 0.5 ab 1")
C.snprintf(buffer, 200, ("%g "):rep(10), 1., 2., 3., 4., 5., 6., 7., 8., 9., 10.)
assert(ffi.string(buffer) == "1 2 3 4 5 6 7 8 9 10 ")

local file = io.tmpfile()
C.fputs("from C", file)
assert(file:seek "set" and file:read "a" == "from C" and file:close())

assert(C.opterr == 1)
C.opterr = 0
assert(C.opterr == 0)

-- What the VM does between a call and `ffi.errno` does not show, in either direction.
for _ = 1, 300 do
  assert(C.close(-1) == -1 and not io.open "/no/such/file" and ffi.errno(0) == 9)
  assert(not io.open "/no/such/file" and C.strtol("12", nil, 10) == 12 and ffi.errno() == 0)
end

fails("bad argument #1 to 'abs' (cannot convert 'string' to 'int')", C.abs, "1")
fails("bad argument #4 to 'snprintf' (cannot convert 'table'", C.snprintf, buffer, 1, "", {})
fails("wrong number of arguments in call to 'abs'", C.abs)
fails("wrong number of arguments in call to 'abs'", C.abs, 1, 2)
fails("attempt to call a NULL function pointer of type 'int (*)()'", ffi.new "int (*)(void)")
fails("cannot resolve symbol 'not_in_any_library'", function() return C.not_in_any_library end)
fails("missing declaration for symbol 'undeclared'", function() return C.undeclared end)
fails("attempt to write to constant location", function() C.abs = 1 end)
fails("libno_such_library.so", ffi.load, "no_such_library")
fails("size of a parameter or result is unknown", ffi.cast("struct opaque (*)(void)", C.abs))
local takes_much = ffi.cast("int (*)(int, struct { char c[20000]; })", C.abs)
-- On Arm a large struct is not on the stack.
if ffi.arch == "arm64" then assert(takes_much(-3, {}) == 3) else fails("arguments are too large", takes_much, -3, {}) end
assert(ffi.os == "Linux" and ffi.abi "64bit" and ffi.abi "le" and not ffi.abi "win")
