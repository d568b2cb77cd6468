-- Objects with private fields in a table with weak keys, replaced in turn. The argument multiplies the size.
local gaps = require "gaps"
local count = 200000 * (tonumber(arg[1]) or 1)
local private, objects = setmetatable({}, { __mode = "k" }), {}
for round = 0, 3 * count do
  gaps.tick()
  local object = {}
  objects[round % count + 1], private[object] = object, { round }
end
print(private[objects[1]][1])
gaps.report()
