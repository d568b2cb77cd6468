-- Lists used as queues with `table.insert` and `table.remove`.
local size = tonumber(arg[1]) or 1

local waiting, sum = {}, 0
for item = 1, 100000 * size do
  table.insert(waiting, item % 3 == 0 and 1 or #waiting + 1, item)
  if #waiting > 100 then sum = sum + table.remove(waiting, 1) end
end
print(sum)
