-- A queue that never has more than a few items waiting.
local size = tonumber(arg[1]) or 1

local queue, first, last, sum = {}, 1, 0, 0
for item = 1, 2500000 * size do
  last = last + 1
  queue[last] = item
  if item > 3 then sum, queue[first], first = sum + queue[first], nil, first + 1 end
end
print(sum)
