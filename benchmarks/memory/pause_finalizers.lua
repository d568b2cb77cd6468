-- Objects with finalizers, replaced in turn. The argument multiplies the size.
local gaps = require "gaps"
local count = 300000 * (tonumber(arg[1]) or 1)
local finalized, objects = 0, {}
local class = { __gc = function() finalized = finalized + 1 end }
for round = 0, 4 * count do
  gaps.tick()
  objects[round % count + 1] = setmetatable({}, class)
end
collectgarbage("stop")
print(#objects, finalized > 0)
gaps.report()
