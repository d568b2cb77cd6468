-- Calls C functions that take and give structs: in vector registers, in an integer register, and in memory.
local ffi = require "ffi"
ffi.cdef [[
typedef struct { double x, y; } vector;
typedef struct { int32_t id; float weight; } item;
typedef struct { double low[2], high[2]; } box;
vector vector_add(vector a, vector b);
item item_heavier(item a, item b);
double box_area(box b);
]]
local subjects = ffi.load(assert(package.searchpath("subjects", package.cpath)))
local vector, item = ffi.typeof "vector", ffi.typeof "item"

local position, step = vector(), vector(0.5, 0.25)
for _ = 1, 3000000 do position = subjects.vector_add(position, step) end

local heaviest = item()
for i = 1, 3000000 do heaviest = subjects.item_heavier(heaviest, item(i, i * 7919 % 100003)) end

local box, area = ffi.new("box", { { 0, 0 }, { 1, 2 } }), 0
for i = 1, 3000000 do
  box.high[0] = i % 10
  area = area + subjects.box_area(box)
end
print(("%.0f %.0f %d %.0f"):format(position.x, position.y, heaviest.id, area))
