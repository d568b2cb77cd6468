-- Each kind goes its own way on some processor: in vector registers, whole or in parts, on the stack, or as a copy.
local ffi = require "ffi"
ffi.cdef [[
typedef struct { float a, b, c; } floats;
typedef struct { double a; struct { double b, c; }; } doubles;
typedef struct { float a; int b; short c; } mixed;
typedef struct { int64_t a, b, c; } large;
typedef struct { int64_t a, b, c; } __attribute__((aligned(64))) aligned;
typedef struct { long double a, b, c; } wide;
]]

for _, name in ipairs { "floats", "doubles", "mixed", "large", "aligned", "wide" } do
  -- The numbers use up the registers, so that the last struct has to do without.
  local signature = ("T (*)(T, long, long, long, long, long, long, long, double, double, double, T)"):gsub("T", name)
  local combine = ffi.cast(signature, function(first, _, _, _, _, _, _, whole, _, _, float, last)
    first.a, first.b, first.c = first.a + last.c, first.b + whole, first.c + float + last.a
    return first
  end)
  local run = load [[
    local combine, first, last = ...
    for i = 1, 3000 do
      first.b = i
      local result = combine(first, 0, 0, 0, 0, 0, 0, 7, 0.0, 0.0, 8.0, last)
      assert(result.a == 7 and result.b == i + 7 and result.c == 15)
      assert(first.a == 1 and first.c == 3)
    end]]
  run(combine, ffi.new(name, 1, 2, 3), ffi.new(name, 4, 5, 6))
  combine:free()
end

-- A plain `char` has no sign on Arm.
local is_signed = ffi.arch == "x64"
ffi.cdef "enum { HIGHEST = '\\377' };"
assert(ffi.new("char[1]", 255)[0] == (is_signed and -1 or 255) and ffi.C.HIGHEST == (is_signed and -1 or 255))
assert(ffi.new("wchar_t[1]", -1)[0] == (is_signed and -1 or 0xffffffff))
assert(ffi.new("signed char[1]", 255)[0] == -1 and ffi.new("unsigned char[1]", -1)[0] == 255)
assert(tostring(ffi.typeof "const char *") == "ctype<const char *>")
