local ffi = require "ffi"
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
  -- Under Valgrind, real addresses are as low as 2^26.
  local text = table.concat(parts, " "):gsub("0x0?[1-9a-f]%x%x%x%x%x%x+", "ADDRESS"):gsub("0x%x%x%x%x%x%x%x%x%x+", "ADDRESS")
  print((text:gsub("[%w_]+%.lua:%d+: ", "")))
end
local function try(action) show(pcall(action)) end
ffi.cdef [[
struct point { int x, y; };
struct shape { char name[4]; struct point corner; const int sides; };
enum color { RED, GREEN = 5 };
int abs(int);
]]
local new, cast = ffi.new, ffi.cast
for _, case in ipairs {
  { "int *", true }, { "int", io.stdout }, { "int", ffi.C.abs }, { "enum color", "PINK" }, { "enum color", new "void *" },
  { "const char *[1]", "x" }, { "complex", true }, { "complex", { 1 } }, { "void **", new "int **" },
  { "const char **", new "char *[1]" }, { "struct point *", new "const struct point" },
  { "void *", new "const struct point *" }, { "int (*)(int, int)", ffi.C.abs }, { "char[?]", 2 ^ 31 },
} do try(function() return (new(case[1], case[2])) end) end
for _, case in ipairs { { "complex", 1 }, { "int", new "struct point" }, { "int *", new "double" }, { "void *", 255 } } do
  try(function() return (cast(case[1], case[2])) end)
end
local pointer, fixed, shapes = new "int *", new "const struct shape", new "struct shape[2]"
show(rawequal(pointer, cast("int *", pointer)), cast("void *", io.stdout) == io.stdout, cast("const char *", "a") == "a")
try(function() fixed.corner.x = 1 return fixed.corner.x end)
try(function() fixed.corner = {} end)
try(function() shapes[0] = shapes[1] end)
try(function() return shapes[new "double"] end)
try(function() return pointer < new "void *" end)
try(function() return new "enum color" < "PINK" end)
try(function() return (ffi.C.abs()) end)
try(function() return (ffi.C.abs "x") end)
try(function() return (ffi.string(new "int[1]")) end)
try(function() return (cast("int (*)(void)", function() end)()) end)

local function nothing() end
local first, second = new("void (*)(void)", nothing), new("void (*)(void)", nothing)
first:free()
try(second)
