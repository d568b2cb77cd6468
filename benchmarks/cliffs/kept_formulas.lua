-- Compiles many small formulas, keeps them all, and runs each twice.
local scale = tonumber(arg and arg[1]) or 1

local formulas = {}
for i = 1, 30000 * scale do formulas[i] = assert(load("local row = ... return row.price * " .. i .. " + row.tax")) end

local row, checksum = { price = 3, tax = 2 }, 0
for _ = 1, 2 do
  for _, formula in ipairs(formulas) do checksum = checksum + formula(row) end
end
print(checksum)
