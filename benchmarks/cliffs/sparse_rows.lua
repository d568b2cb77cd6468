-- A grid as rows of columns, most of them missing.
local size = tonumber(arg[1]) or 1

local filled = 0
for round = 1, 300 * size do
  local grid, state = {}, round
  for _ = 1, 3000 do
    state = (state * 1103515245 + 12345) % 2147483648
    local y, x = (state >> 8) % 100 + 1, (state >> 16) % 100 + 1
    local row = grid[y] or {}
    grid[y] = row
    if not row[x] then row[x], filled = true, filled + 1 end
  end
end
print(filled)
