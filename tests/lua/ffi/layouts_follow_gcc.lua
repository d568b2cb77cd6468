local ffi = require "ffi"
local is_arm = ffi.arch == "arm64"

ffi.cdef [[
struct straddling { char c; int bits : 30; short tail : 9; };
struct squeezed { char c; int bits : 30; } __attribute__((packed));
struct nine { char low : 1; uint64_t all : 64; } __attribute__((packed));
struct unnamed { char c; long : 3; };
#pragma pack(push, 2)
struct capped { char c; double d __attribute__((aligned(16))); };
struct uncapped { char c; int : 0 __attribute__((aligned(32))); char d; };
#pragma pack(pop)
struct flexible { char c; double rest[]; };
]]
for tag, layout in pairs {
  straddling = "12 4", squeezed = "5 1", nine = "9 1", capped = "10 2", flexible = "8 8",
  unnamed = is_arm and "8 8" or "2 1", uncapped = is_arm and "64 32" or "33 1",
} do
  assert(ffi.sizeof("struct " .. tag) .. " " .. ffi.alignof("struct " .. tag) == layout, tag)
end
assert(ffi.offsetof("struct { char c; float v __attribute__((vector_size(32))); }", "v") == (is_arm and 16 or 32))
assert(ffi.sizeof "struct { char c; float v __attribute__((vector_size(64))); }" == (is_arm and 80 or 128))
assert(ffi.sizeof "enum __attribute__((mode(QI))) { TINY }" == 1 and ffi.sizeof "enum { ROOMY } __attribute__((mode(DI)))" == 8)
assert(ffi.sizeof "enum { TOPMOST = (uint64_t)-32 }" == 8 and ffi.C.TOPMOST == -32 and ffi.sizeof "char[TOPMOST > 0]" == 1)
local nine = ffi.new("struct nine", 0, -1)
assert(ffi.string(nine, 9) == "\254" .. ("\255"):rep(7) .. "\1" and nine.all == -1 and nine.low == 0)

-- Where a struct travels shows in the argument that follows it: that gets the first integer register, or a later one.
local first_register = ffi.cast("long (*)(long)", function(word) return word end)
for declaration, takes_register in pairs {
  ["struct { float x, y; }"] = false,
  ["struct { float x; int y; }"] = true,
  ["struct { char c; short s; } __attribute__((packed))"] = is_arm,
  ["struct { struct { short s; char c; } __attribute__((packed)) pair[2]; }"] = true,
  ["struct { char c; struct { short s : 16; } inner __attribute__((packed)); }"] = is_arm,
  ["struct { char c; struct { short s : 15; } inner __attribute__((packed)); }"] = true,
  ["struct { int : 0; float f; }"] = false,
  ["union { int : 0; float f; }"] = true,
} do
  local call = ffi.cast("long (*)(" .. declaration .. ", long)", first_register)
  assert((call({}, 7) ~= 7) == takes_register, declaration)
end
