-- Each of the changelog's upgrade steps for Lua code, in its order.
local ffi = require "ffi"

print(pcall(require, "jit") == false, ffi.os, ffi.arch == "x64" or ffi.arch == "arm64")

package.loaded.jit = { os = "Linux", arch = "x64", off = function() end }
require("jit").off()
print(require("jit").os)

print(tonumber(ffi.cast("int64_t", ffi.new("uint64_t", -2))))

local numbers, count, sum = ffi.new("int[4]", 1, 2, 3, 4), 4, 0
for i = 1, count - 1 do sum = sum + numbers[i] end
print(sum)

ffi.cdef "__declspec(align(16)) struct aligned { char byte; };"
print(ffi.sizeof "struct aligned")

-- The system may not have this locale.
os.setlocale "pt_BR.ISO-8859-1"
os.setlocale("C", "numeric")
print(tostring(0.5))

local keys = {}
for key in pairs { first = 1, second = 2, third = 3 } do keys[#keys + 1] = key end
table.sort(keys)
print(table.concat(keys, " "))
