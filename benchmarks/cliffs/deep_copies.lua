-- Nested settings copied with `pairs`, and all kept.
local size = tonumber(arg[1]) or 1

---@param original table
---@return table
local function copy(original)
  local result = {}
  for key, value in pairs(original) do result[key] = type(value) == "table" and copy(value) or value end
  return result
end

local settings = { name = "unit", position = { x = 1, y = 2, z = 3 }, tags = { "a", "b" }, stats = { hp = 10, mp = 4 } }
local copies = {}
for index = 1, 80000 * size do copies[index] = copy(settings) end
print(#copies, copies[1].stats.hp)
