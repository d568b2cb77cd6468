-- Every object has a metatable of its own, as `setmetatable({}, { __index = base })` gives.
local size = tonumber(arg[1]) or 1

local base, sum = { weight = 3 }, 0
local objects = {}
for id = 1, 600000 * size do
  local object = setmetatable({ id = id }, { __index = base })
  objects[id % 1000 + 1] = object
  sum = sum + object.weight
end
print(sum, #objects)
