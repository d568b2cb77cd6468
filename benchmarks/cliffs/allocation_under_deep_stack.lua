-- Short-lived and longer-lived tables, made at the bottom of a deep recursion. The argument multiplies the depth.
local recent = {}

---@param levels integer
---@return integer
local function descend(levels)
  local own = { levels }
  if levels > 0 then return descend(levels - 1) + own[1] end
  local sum = 0
  for round = 1, 600000 do
    local pair = { round, round + 1 }
    recent[round % 8 == 0 and round % 50000 + 1 or 1] = pair
    sum = sum + pair[2]
  end
  return sum
end
print(descend(math.min(15000 * (tonumber(arg[1]) or 1), 190000)), recent[1][1])
