-- Serializing with string buffers: records with and without dictionaries, and lists of numbers.
local buffer = require "string.buffer"

local Entity, entities, samples = {}, {}, {}
for i = 1, 100 do
  entities[i] = setmetatable({ id = i, name = "entity " .. i, position = { i * 0.5, -i, 3 }, is_alive = i % 3 > 0 }, Entity)
end
for i = 1, 1000 do samples[i] = math.floor(math.sin(i) * 1000) / 8 end

local options = { dict = { "id", "name", "position", "is_alive" }, metatable = { Entity } }
local stream, total = buffer.new(options), 0
for _ = 1, 4000 do
  for _, entity in ipairs(entities) do stream:encode(entity) end
  total = total + #stream
  while #stream > 0 do
    local entity = stream:decode()
    if entity.is_alive and getmetatable(entity) == Entity then total = total + entity.position[1] + #entity.name end
  end
  local copy = buffer.decode(buffer.encode { entities, samples })
  total = total + copy[1][50].id + copy[2][500]
end
print(total)
