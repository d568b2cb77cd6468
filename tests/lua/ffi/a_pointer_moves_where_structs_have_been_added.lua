-- Adding a number to a pointer moves it, though the same site adds structs by their metatype.
local ffi = require "ffi"
ffi.cdef "typedef struct { int x; } cell;"
local cell = ffi.metatype("cell", { __add = function() return "by metatype" end })
local cells = ffi.new "cell[4]"
cells[1].x = 7
local function add(a, b) return a + b end
local function both(pointer, struct) return add(pointer, struct), add(pointer, 1) end
local pointer, struct = ffi.cast("cell *", cells), cell(1)
for _ = 1, 5000 do
  local handled, moved = both(pointer, struct)
  assert(handled == "by metatype" and type(moved) == "cdata" and moved.x == 7)
end
