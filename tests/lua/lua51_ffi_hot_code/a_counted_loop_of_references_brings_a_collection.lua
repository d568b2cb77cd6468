local ffi = require "ffi"
local points = ffi.new "struct { int x; }[2]"
-- LuaJIT's compiled code would never end this loop.
local function wait()
  local is_collected = false
  ffi.gc(ffi.new "int[1]", function() is_collected = true end)
  for i = 1, 2 ^ 40 do
    points[i % 2].x = i
    if is_collected then return "collected" end
  end
end
for _ = 1, 3 do print(wait()) end
