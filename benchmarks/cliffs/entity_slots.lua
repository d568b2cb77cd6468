-- A list whose items are cleared in place, and now and then moved together.
local size = tonumber(arg[1]) or 1

local entities, sum = {}, 0
for frame = 1, 2000 * size do
  for index = #entities + 1, 1000 do entities[index] = frame + index end
  for index = frame % 7 + 1, 1000, 7 do entities[index] = nil end
  local kept = 0
  for index = 1, 1000 do
    local entity = entities[index]
    if entity then
      kept, entities[index] = kept + 1, nil
      entities[kept] = entity
    end
  end
  sum = sum + #entities
end
print(sum)
