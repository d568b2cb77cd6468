-- One table that is filled, traversed and cleared for each frame, after it was once very large.
local size = tonumber(arg[1]) or 1

local visible, sum = {}, 0
for id = 1, 20000 do visible["entity" .. id] = id end
local names = {}
for id = 1, 64 do names[id] = "entity" .. id end
for frame = 1, 2000 * size do
  for name in pairs(visible) do visible[name] = nil end
  for id = frame % 8 + 1, 64, 4 do visible[names[id]] = id end
  for _, id in pairs(visible) do sum = sum + id end
end
print(sum)
