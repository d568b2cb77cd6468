-- Metamethod functions and globals: an observed grid of cells in a game of life.
SIZE = 48
changes = 0

---@param store table<integer, integer>
---@return table<integer, integer>
function observed(store)
  return setmetatable({}, {
    __index = function(_, key) return store[key] or 0 end,
    __newindex = function(_, key, value)
      if rawget(store, key) ~= value then changes = changes + 1 end
      store[key] = value
    end,
  })
end

place = setmetatable({}, { __call = function(_, x, y) return y % SIZE * SIZE + x % SIZE + 1 end })

---@param grid table<integer, integer>
---@param x integer
---@param y integer
---@return integer
function neighbours(grid, x, y)
  local count = -grid[place(x, y)]
  for dy = -1, 1 do
    for dx = -1, 1 do count = count + grid[place(x + dx, y + dy)] end
  end
  return count
end

local grid, spare = observed({}), observed({})
for i = 1, SIZE * SIZE do grid[i] = i * i % 101 < 35 and 1 or 0 end
for _ = 1, 250 do
  for y = 1, SIZE do
    for x = 1, SIZE do
      local count = neighbours(grid, x, y)
      spare[place(x, y)] = count == 3 and 1 or count == 2 and grid[place(x, y)] or 0
    end
  end
  grid, spare = spare, grid
end
print(changes)
