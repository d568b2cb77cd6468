local ffi = require "ffi"
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
  print((table.concat(parts, " "):gsub("0x%x%x%x%x%x%x%x%x%x+", "ADDRESS"):gsub("[%w_]+%.lua:%d+: ", "")))
end
local function try(action) show(pcall(action)) end
for _, text in ipairs {
  "struct unknown *", "int name", "int;", "static int", "int[-1]", "int[1/0]", "int[1L]", "struct { long bits:3; }",
  "struct { int open[]; int after; }", "int\n\n name", "long long long", "int &&", "int *__ptr32", "_Bool int", "sh\\\nort",
} do try(function() return (ffi.typeof(text)) end) end
for _, text in ipairs { "int", "int a; int b", "static int c;", "#define D 1", "enum {};", "struct undone { int e; }; oops f;" } do
  try(function() ffi.cdef(text) end)
end
try(function() return (ffi.typeof "struct undone") end)
ffi.cdef "struct undone { static const int K = 7; char e; } global; enum { A = (char)300, B = -sizeof(int), C = 1 << 31 };"
show(ffi.C.A, ffi.C.B, ffi.C.C, ffi.sizeof "char[global.K]", ffi.sizeof "enum __attribute__((packed)) { SMALL }")
show(ffi.sizeof "struct { char a; int :7; }", ffi.alignof "double __attribute__((vector_size(64)))")
