-- Integer arrays and unpredictable branches: edit distance and a knapsack.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@param a integer[]
---@param b integer[]
---@return integer
local function edit_distance(a, b)
  local previous, current = {}, {}
  for j = 0, #b do previous[j], current[j] = j, 0 end
  for i = 1, #a do
    current[0] = i
    for j = 1, #b do
      local cost = a[i] == b[j] and 0 or 1
      current[j] = math.min(previous[j] + 1, current[j - 1] + 1, previous[j - 1] + cost)
    end
    previous, current = current, previous
  end
  return previous[#b]
end

---@param weights integer[]
---@param values integer[]
---@param capacity integer
---@return integer
local function knapsack(weights, values, capacity)
  local best = {}
  for room = 0, capacity do best[room] = 0 end
  for item, weight in ipairs(weights) do
    for room = capacity, weight, -1 do
      local taken = best[room - weight] + values[item]
      if taken > best[room] then best[room] = taken end
    end
  end
  return best[capacity]
end

---@param length integer
---@param limit integer
---@return integer[]
local function sequence(length, limit)
  local items = {}
  for i = 1, length do items[i] = random(limit) end
  return items
end

local total = 0
for _ = 1, 12 do
  total = total + edit_distance(sequence(700, 4), sequence(700, 4))
  total = total + knapsack(sequence(300, 90), sequence(300, 500), 6000)
end
print(total)
