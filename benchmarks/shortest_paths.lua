-- Queues and stacks with table.insert and table.remove: Dijkstra's algorithm and a breadth-first search.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local count, edges = 20000, {}
for from = 1, count do
  edges[from] = {}
  for _ = 1, 5 do table.insert(edges[from], { to = random(count), cost = random(100) }) end
end

---@alias Visit { node: integer, cost: integer }

---@param heap Visit[]
---@param entry Visit
local function push(heap, entry)
  table.insert(heap, entry)
  local child = #heap
  while child > 1 do
    local parent = math.floor(child / 2)
    if heap[parent].cost <= entry.cost then break end
    heap[child], heap[parent], child = heap[parent], entry, parent
  end
end

---@param heap Visit[]
---@return Visit
local function pop(heap)
  local first, last, parent = heap[1], table.remove(heap), 1
  while parent <= #heap do
    local child = parent * 2
    if child < #heap and heap[child + 1].cost < heap[child].cost then child = child + 1 end
    if child > #heap or last.cost <= heap[child].cost then
      heap[parent] = last
      break
    end
    heap[parent], parent = heap[child], child
  end
  return first
end

---@param start integer
---@return integer
local function total_distance(start)
  local settled, heap, total = {}, { { node = start, cost = 0 } }, 0
  while #heap > 0 do
    local entry = pop(heap)
    if not settled[entry.node] then
      settled[entry.node], total = true, total + entry.cost
      for _, edge in ipairs(edges[entry.node]) do
        if not settled[edge.to] then push(heap, { node = edge.to, cost = entry.cost + edge.cost }) end
      end
    end
  end
  return total
end

---@param start integer
---@param limit integer
---@return integer
local function nearby(start, limit)
  local hops, queue, found = { [start] = 0 }, { start }, 0
  while #queue > 0 do
    local node = table.remove(queue, 1)
    found = found + 1
    for _, edge in ipairs(edges[node]) do
      if not hops[edge.to] and hops[node] < limit then
        hops[edge.to] = hops[node] + 1
        table.insert(queue, edge.to)
      end
    end
  end
  return found
end

local total = 0
for start = 1, 6 do total = total + total_distance(start) end
for start = 1, 1000 do total = total + nearby(start, 3) end
print(total)
