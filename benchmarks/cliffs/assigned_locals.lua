-- A hot function has a helper change one of its variables with debug.setlocal.
local scale = tonumber(arg and arg[1]) or 1

---@param value integer
local function assign_first(value) debug.setlocal(2, 1, value) end

---@param number integer
---@return integer
local function bumped(number)
  assign_first(number + 1)
  return number
end

local checksum = 0
for i = 1, 1500000 * scale do checksum = checksum + bumped(i) end
print(checksum)
