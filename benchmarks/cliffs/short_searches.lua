-- Many breadth-first searches, each with a new queue and a new set of nodes seen.
local size = tonumber(arg[1]) or 1

local nodes, total = 200, 0
for start = 1, 5000 * size do
  local queue, seen, head, tail = { start % nodes + 1 }, {}, 1, 1
  while head <= tail do
    local node = queue[head]
    queue[head], head = nil, head + 1
    for branch = 2, 3 do
      local neighbour = (node * branch + 1) % nodes + 1
      if not seen[neighbour] then
        seen[neighbour], tail = true, tail + 1
        queue[tail] = neighbour
      end
    end
  end
  total = total + tail
end
print(total)
