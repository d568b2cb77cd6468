-- Allocation under a deep stack, each of whose frames holds a table. The argument multiplies the size.
local gaps = require "gaps"
local depth = math.min(19000 * (tonumber(arg[1]) or 1), 190000)
local kept = {}

---@param level integer
---@return integer
local function descend(level)
  gaps.tick()
  local own = { level }
  if level < depth then return descend(level + 1) + own[1] end
  for round = 1, 3000000 do
    gaps.tick()
    kept[round % 100000 + 1] = { round }
  end
  return 0
end
print(descend(1), #kept)
gaps.report()
