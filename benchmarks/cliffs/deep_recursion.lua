-- Recursion that goes a hundred thousand calls deep, and comes back.
local size = tonumber(arg[1]) or 1

---@param depth integer
---@return integer
local function descend(depth)
  if depth == 0 then return 0 end
  return descend(depth - 1) + 1
end

local sum = 0
for round = 1, 25 * size do
  sum = sum + descend(150000)
  if round % 5 == 0 then collectgarbage() end
end
print(sum)
