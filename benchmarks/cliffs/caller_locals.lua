-- String interpolation that reads the variables of a hot caller with debug.getlocal.
local scale = tonumber(arg and arg[1]) or 1

---@param wanted string
---@return any
local function lookup(wanted)
  for index = 1, math.huge do
    local name, value = debug.getlocal(2, index)
    if name == wanted or not name then return value end
  end
end

---@param price integer
---@param count integer
---@return integer
local function total(price, count)
  local tax, item = price % 5, { count }
  return lookup "price" * lookup "count" + lookup "tax" + #lookup "item" + tax + #item
end

local checksum = 0
for i = 1, 150000 * scale do checksum = (checksum + total(i, i % 9)) % 1000003 end
print(checksum)
