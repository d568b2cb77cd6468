-- Measures the stack's depth by asking debug.getinfo for each level in turn, as test frameworks do.
local scale = tonumber(arg and arg[1]) or 1

---@return integer
local function count_levels()
  local level = 1
  while debug.getinfo(level + 1, "l") do level = level + 1 end
  return level
end

---@param depth integer
---@return integer
local function descend(depth)
  if depth == 0 then return (count_levels()) end
  return (descend(depth - 1))
end

local bottom, checksum = descend(0), 0
for _ = 1, 4000 do checksum = checksum + descend(80 * scale) - bottom end
print(checksum)
