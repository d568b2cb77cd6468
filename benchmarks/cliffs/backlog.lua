-- A queue that holds many items while more pass through.
local size = tonumber(arg[1]) or 1

local queue, first, last, sum = {}, 1, 0, 0
for item = 1, 2500000 * size do
  last = last + 1
  queue[last] = item % 11
  if item > 300000 * size then
    sum = sum + queue[first]
    queue[first] = nil
    first = first + 1
  end
end
print(sum)
