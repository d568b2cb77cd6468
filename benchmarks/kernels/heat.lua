-- Spreads heat over a grid of rows, which starts as zeros, with a stencil of five points.

local SIZE, STEPS = 150, 5000

---@return number[][]
local function grid()
  local rows = {}
  for y = 1, SIZE do
    local row = {}
    for x = 1, SIZE do row[x] = y == 1 and 100.5 or 0 end
    rows[y] = row
  end
  return rows
end

local old, new = grid(), grid()
for _ = 1, STEPS do
  for y = 2, SIZE - 1 do
    local above, row, below, out = old[y - 1], old[y], old[y + 1], new[y]
    for x = 2, SIZE - 1 do
      out[x] = 0.25 * (above[x] + below[x] + row[x - 1] + row[x + 1])
    end
  end
  old, new = new, old
end
print(string.format("%.6f", old[20][75]))
