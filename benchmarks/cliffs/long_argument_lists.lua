-- Hundreds of values passed through `...` and picked out with `select`.
local size = tonumber(arg[1]) or 1

---@param ... integer
---@return integer
local function total(...)
  local sum = 0
  for index = 1, select("#", ...) do sum = sum + select(index, ...) end
  return sum
end

local values, sum = {}, 0
for index = 1, 250 do values[index] = index end
for _ = 1, 1500 * size do sum = sum + total(table.unpack(values)) end
print(sum)
