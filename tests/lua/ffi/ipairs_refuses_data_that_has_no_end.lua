local ffi, fails = require "ffi", require "fails"

local function count(list)
  local total = 0
  for _ in ipairs(list) do total = total + 1 end
  return total
end

local array, pair = ffi.new "int[3]", { 1, 2 }
for _ = 1, 3000 do assert(count(pair) == 2) end
for _, endless in ipairs { array, ffi.cast("int *", array), ffi.new("char[?]", 2), ffi.new "int[2][2]"[0] } do
  fails("a C array or pointer has no end", count, endless)
end

-- A metatype can say where the end is.
local Range = ffi.metatype("struct { int last; }", { __index = function(own, key) return key <= own.last and key or nil end })
for _ = 1, 3000 do assert(count(Range(4)) == 4) end
