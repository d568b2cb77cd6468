-- A queue with its head and tail in fields, which is never empty.
local size = tonumber(arg[1]) or 1

local queue, sum = { head = 1, tail = 0 }, 0
for job = 1, 2000000 * size do
  queue.tail = queue.tail + 1
  queue[queue.tail] = job
  if queue.tail - queue.head > 100 then
    sum = sum + queue[queue.head]
    queue[queue.head] = nil
    queue.head = queue.head + 1
  end
end
print(sum)
