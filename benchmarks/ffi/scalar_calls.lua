-- Calls C functions that take and give integers, floats and a string.
local ffi = require "ffi"
ffi.cdef [[
int32_t mix(int32_t a, int32_t b);
double blend(double a, double b, double share);
uint8_t byte_at(const char *text, int32_t index);
]]
local subjects = ffi.load(assert(package.searchpath("subjects", package.cpath)))

local hash, level, bytes = 0, 0.0, 0
for i = 1, 50000000 do hash = subjects.mix(hash, i) end
for i = 1, 50000000 do level = level + subjects.blend(i, 2.0, 0.25) end
for _ = 1, 2000000 do
  for index = 0, 25 do bytes = bytes + subjects.byte_at("abcdefghijklmnopqrstuvwxyz", index) end
end
print(("%d %.0f %d"):format(hash, level, bytes))
