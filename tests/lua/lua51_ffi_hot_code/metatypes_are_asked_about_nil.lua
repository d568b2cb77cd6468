local ffi = require "ffi"
local Maybe = ffi.metatype("struct { bool is_set; }", { __eq = function(self, other) return not other and not self.is_set end })
local function is_missing(value) return value == nil end
local values, counts = { ffi.new "int *", ffi.new("int *", ffi.new "int[1]"), Maybe(true), Maybe(false), 0LL, Maybe }, {}
for last = 2, #values do
  for i = 1, 3000 do counts[i % last + 1] = (counts[i % last + 1] or 0) + (is_missing(values[i % last + 1]) and 1 or 0) end
end
print(table.concat(counts, " "))

local plain, present = ffi.new "struct { int x; }", 0
for i = 1, 5000 do present = present + (plain ~= nil and 1 or 0) + (Maybe(i % 2 == 0) ~= nil and 1 or 0) end
print(present)
