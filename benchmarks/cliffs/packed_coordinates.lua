-- A sparse grid whose keys hold both coordinates.
local size = tonumber(arg[1]) or 1

local cells, x, y, flips = {}, 0, 0, 0
local dx, dy = 0, 1
for _ = 1, 2000000 * size do
  local key = (x + 0x800000) << 32 | (y + 0x800000)
  if cells[key] then
    dx, dy, cells[key] = -dy, dx, nil
  else
    dx, dy, cells[key], flips = dy, -dx, true, flips + 1
  end
  x, y = x + dx, y + dy
end
print(flips)
