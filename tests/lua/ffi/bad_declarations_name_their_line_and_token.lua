local ffi, fails = require "ffi", require "fails"

ffi.cdef "struct once { int x; }; enum { TAKEN };"
for text, message in pairs {
  ["int x y;"] = "';' expected near 'y' at line 1",
  ["\n/*\n*/ unknown x;"] = "declaration specifier expected near 'unknown' at line 3",
  ["struct open {\r\nint x;\r\n"] = "near '<eof>' at line 3",
  ["#define X 1"] = "preprocessor directives are not supported near '#define X 1' at line 1",
  ["#pragma pack(3)"] = "invalid '#pragma pack'",
  ["/* forever"] = "unfinished comment",
  ["struct once { int y; };"] = "attempt to redefine 'once'",
  ["struct twice { struct twice { int x; } inner; };"] = "attempt to redefine 'twice'",
  ["enum { TAKEN };"] = "attempt to redefine 'TAKEN'",
  ["union once u;"] = "another kind of type",
  ["struct self { struct self inner; };"] = "size of field is unknown",
  ["struct early { int a[?]; int b; };"] = "size of field is unknown",
  ["struct wide { char x : 9; };"] = "invalid bit field",
  ["int negative[-1];"] = "invalid array size",
  ["int huge[1 << 30][1 << 30];"] = "too large",
  ["int zero[1 / 0];"] = "division by zero",
  ["int real[1.5];"] = "constant integer expected near '1.5'",
  ["int odd __attribute__((aligned(3)));"] = "invalid alignment",
  ["enum { LARGE = 256 } __attribute__((mode(QI)));"] = "mode is too small",
  ["extern int count; int varying[sizeof(count) + count];"] = "constant integer expected near 'count'",
  ["int absent[sizeof(((struct once *)0)->y)];"] = "name of a field expected near 'y'",
  ["int plain[sizeof(*1)];"] = "pointer or array expected",
  ["short double x;"] = "invalid C type",
  ["int f(void)[2];"] = "invalid C type",
  ["_Static_assert(0, \"no\");"] = "static assertion failed",
  ["$ x;"] = "wrong number of type parameters",
} do
  fails(message, ffi.cdef, text)
end
fails("'<eof>' expected near ','", ffi.typeof, "int, int")
fails("wrong number of type parameters", ffi.typeof, "int", 1)
fails("C type expected, got number", ffi.new, 1)

local deep = 100000
for _, text in ipairs {
  "int " .. ("("):rep(deep),
  "int " .. ("*"):rep(deep),
  "int x" .. ("[1]"):rep(deep),
  "int x[" .. ("-"):rep(deep),
  "int x[" .. ("(1+"):rep(deep),
  "int x[" .. ("1?"):rep(deep),
  "int x[" .. ("sizeof "):rep(deep),
  "int x[sizeof " .. ("*"):rep(deep),
  "int x[sizeof " .. ("1["):rep(deep),
  ("struct {"):rep(deep),
  ("int f("):rep(deep),
  ("_Alignas("):rep(deep),
} do
  fails("nested too deeply", ffi.cdef, text)
end
assert(ffi.sizeof(("struct {"):rep(90) .. "int x;" .. ("} x;"):rep(89) .. "}") == 4)

-- The limit also holds for types that are built a step at a time.
for _, step in ipairs { "$ *", "$[1]", "struct { $ x; }" } do
  fails("nested too deeply", function()
    local ctype = ffi.typeof "int"
    for _ = 1, 101 do ctype = ffi.typeof(step, ctype) end
  end)
end
