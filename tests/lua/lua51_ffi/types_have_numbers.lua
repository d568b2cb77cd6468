local ffi = require "ffi"
ffi.cdef "struct node { struct node *next; const double weight; unsigned mark:3; }; enum side { LEFT = -1, RIGHT };"
print(tonumber(ffi.typeof "int"), tonumber(ffi.typeof "const char *"), ffi.typeinfo(9).info, ffi.typeinfo(0))
for _, name in ipairs { "struct node", "enum side" } do
  local entry = ffi.typeinfo(tonumber(ffi.typeof(name)))
  while entry do
    print(entry.name, bit.rshift(entry.info, 28), entry.size)
    entry = entry.sib and ffi.typeinfo(entry.sib)
  end
end
print(pcall(function() for _ = 1, 70000 do ffi.typeof "struct {}" end end) == false)
