-- Objects with private fields in a table with weak keys, replaced in turn. Run it with `--stats` for the longest pause.
local count = 200000 * (tonumber(arg[1]) or 1)
local private, objects = setmetatable({}, { __mode = "k" }), {}
for round = 0, 3 * count do
  local object = {}
  objects[round % count + 1], private[object] = object, { round }
end
print(private[objects[1]][1])
