-- An index with weak values, of objects that are replaced in turn. The argument multiplies the size.
local gaps = require "gaps"
local count = 200000 * (tonumber(arg[1]) or 1)
local index, objects = setmetatable({}, { __mode = "v" }), {}
for round = 0, 5 * count do
  gaps.tick()
  local object = { id = round * 7 }
  objects[round % count + 1], index[object.id] = object, object
end
print(index[objects[1].id].id)
gaps.report()
