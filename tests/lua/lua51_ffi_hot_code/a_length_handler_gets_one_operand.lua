local ffi = require "ffi"
local object = ffi.metatype("struct { int x; }", { __len = function(_, second) return second == nil and 1 or 2 end })()
local sum = 0
for _ = 1, 3000 do sum = sum + #object end
assert(sum == 3000)
