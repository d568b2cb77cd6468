-- An index with weak values, of objects that are replaced in turn. Run it with `--stats` for the longest pause.
local count = 200000 * (tonumber(arg[1]) or 1)
local index, objects = setmetatable({}, { __mode = "v" }), {}
for round = 0, 3 * count do
  local object = { id = round * 7 }
  objects[round % count + 1], index[object.id] = object, object
end
print(index[objects[1].id].id)
