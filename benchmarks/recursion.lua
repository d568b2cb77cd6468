-- Calls and little else: tree, deep, mutual and tail recursion.
---@param total integer
---@param largest integer
---@return integer
local function partitions(total, largest)
  if total == 0 then return 1 end
  if total < 0 or largest == 0 then return 0 end
  return partitions(total - largest, largest) + partitions(total, largest - 1)
end

---@param n integer
---@return integer
local function depth(n)
  if n == 0 then return 0 end
  return 1 + depth(n - 1)
end

local is_odd
---@param n integer
---@return boolean
local function is_even(n)
  if n == 0 then return true end
  return is_odd(n - 1)
end
---@param n integer
---@return boolean
function is_odd(n)
  if n == 0 then return false end
  return is_even(n - 1)
end

local total = partitions(61, 61)
for n = 1, 2000 do
  total = total + depth(5000 + n) + (is_even(7000 + n) and 1 or 0)
end
print(total)
