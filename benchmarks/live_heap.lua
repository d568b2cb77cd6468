-- The collector with a large live heap: old records keep gaining young parts, among much garbage.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@param id integer
---@return { id: integer, label: string, position: { x: integer, y: integer }, history: integer[] }
local function record(id)
  return { id = id, label = "record " .. id, position = { x = id % 100, y = id % 37 }, history = { id } }
end

local count, records, total = 250000, {}, 0
for id = 1, count do records[id] = record(id) end

for step = 1, 450000 do
  local slot = random(count)
  local old = records[slot]
  local moved = { x = old.position.x + 1, y = old.position.y }
  if step % 8 == 0 then
    records[slot] = record(step)
  elseif step % 2 == 0 then
    old.position, old.history = moved, { step, old.history[1] }
  end
  total = total + moved.x + #old.label + #old.history
end
print(total)
