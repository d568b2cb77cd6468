-- A method that is replaced again and again while it is in use, as mocks and hot reloading do.
local size = tonumber(arg[1]) or 1

local Counter = {}
Counter.__index = Counter
local counter = setmetatable({ total = 0 }, Counter)
for version = 1, 20000 * size do
  Counter.add = function(self) self.total = self.total + version end
  for _ = 1, 150 do counter:add() end
end
print(counter.total)
