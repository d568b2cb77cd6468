-- C loops that call Lua functions with floats and with integers.
local ffi = require "ffi"
ffi.cdef [[
double integrate(double (*f)(double), double from, double to, int32_t steps);
int32_t fold(int32_t (*f)(int32_t, int32_t), int32_t count);
]]
local subjects = ffi.load(assert(package.searchpath("subjects", package.cpath)))

local area = subjects.integrate(function(x) return 4 / (1 + x * x) end, 0, 1, 8000000)
local folded = subjects.fold(function(result, i) return (result + i) % 65521 end, 8000000)
print(("%.9f %d"):format(area, folded))
