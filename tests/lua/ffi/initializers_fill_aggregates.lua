local ffi, fails = require "ffi", require "fails"

ffi.cdef [[
struct pair { int a, b; };
union either { int i; double d; };
struct nested { int x; struct pair y; };
struct loose { int first; union { int p; float q; }; struct { char r; int : 3; int s : 4; }; };
struct tail { int count; double items[?]; };
]]

local function elements(array, count)
  local list = {}
  for i = 1, count do list[i] = array[i - 1] end
  return table.concat(list, " ")
end
local function triple(...) return elements(ffi.new("int[3]", ...), 3) end
local function pair(...)
  local made = ffi.new("struct pair", ...)
  return made.a .. " " .. made.b
end

assert(triple() == "0 0 0" and triple(1) == "1 1 1" and triple(1, 2) == "1 2 0")
assert(triple {} == "0 0 0" and triple { 1 } == "1 1 1" and triple { 1, 2 } == "1 2 0")
assert(triple { [0] = 1, 2, 3 } == "1 2 3" and triple(ffi.new("int[3]", 4, 5, 6)) == "4 5 6")
fails("too many initializers for 'int [3]'", triple, 1, 2, 3, 4)
fails("too many initializers for 'int [3]'", triple, { [0] = 1, 2, 3, 4 })

assert(pair(1) == "1 0" and pair { 1, 2, 3 } == "1 2" and pair { [0] = 1, 2 } == "1 2")
assert(pair { b = 2, c = 3 } == "0 2" and pair(ffi.new("struct pair", 7, 8)) == "7 8")
fails("too many initializers", pair, 1, 2, 3)
fails("cannot convert 'string' to 'int'", pair, "1")
assert(ffi.new("union either", { 1, 2 }).i == 1 and ffi.new("union either", { d = 2 }).d == 2)
assert(ffi.new("struct nested", { 1, { 2, 3 } }).y.b == 3 and ffi.new("struct nested", { y = { b = 4 } }).y.b == 4)

local loose = ffi.new("struct loose", 1, 2, 3, -4)
assert(loose.first == 1 and loose.p == 2 and loose.r == 3 and loose.s == -4)
assert(ffi.new("struct loose", { q = 0.5, s = 7 }).q == 0.5)

assert(elements(ffi.new("int[?]", 3, 7), 3) == "7 7 7" and ffi.new("int[?]", 3, { 7 })[0] == 7)
local tail = ffi.new("struct tail", 3, { 3, { 0.5, 1.5, 2.5 } })
assert(tail.items[2] == 2.5 and ffi.sizeof(tail) == 32 and ffi.sizeof("struct tail", 1) == 16)
fails("size of C type is unknown or too large", ffi.new, "int[?]", -1)
fails("size of C type is unknown or too large", ffi.new, "struct undefined")

assert(ffi.string(ffi.new("char[8]", "abc")) == "abc" and ffi.string(ffi.new("char[2]", "abc"), 2) == "ab")
local complex = ffi.new("complex", 1, -2)
assert(complex.re == 1 and complex[1] == -2 and tostring(complex) == "1-2i" and ffi.new("complex float", complex).im == -2)
assert(ffi.new("int __attribute__((vector_size(16)))", 5)[3] == 5)

for _, alignment in ipairs { 16, 64, 4096 } do
  local object = ffi.new(ffi.typeof("struct { char c; } __attribute__((aligned($)))", alignment), 9)
  assert(tonumber(ffi.cast("uintptr_t", ffi.cast("void *", object)) % alignment) == 0 and object.c == 9)
end

-- Assigning a table replaces the whole aggregate.
local nested = ffi.new("struct nested", { 1, { 2, 3 } })
nested.y = { b = 9 }
assert(nested.y.a == 0 and nested.y.b == 9 and nested.x == 1)

-- An array without a length takes as much as it is given, and keeps the rest.
local samples = ffi.new("struct { int count; double items[?]; }", 3, { 3, { 1, 2, 3 } })
samples.items = { 7, 8 }
assert(samples.count == 3 and samples.items[0] == 7 and samples.items[1] == 8 and samples.items[2] == 3)
local storage = ffi.new("char[8]", "-------")
local message = ffi.cast("struct { char kind; char text[]; } *", storage)
message.text = "abc"
assert(ffi.string(storage, 7) == "-abc\0--")
message.text = { 120 }
assert(ffi.string(storage, 7) == "-xbc\0--")
fails("cannot convert 'string' to 'double [?]'", function() samples.items = "abc" end)
fails("cannot convert 'number' to 'char []'", function() message.text = 1 end)
