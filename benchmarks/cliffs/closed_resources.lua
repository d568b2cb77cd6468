-- To-be-closed variables in a loop.
local size = tonumber(arg[1]) or 1

local closed = 0
local Resource = { __close = function() closed = closed + 1 end }
for _ = 1, 1000000 * size do
  local _ <close> = setmetatable({}, Resource)
end
print(closed)
