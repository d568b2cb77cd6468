-- table.sort on numbers, strings and records with comparators, and a merge sort written in Lua.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@generic T
---@param items T[]
---@param precedes fun(a: T, b: T): boolean
---@return T[]
local function merge_sort(items, precedes)
  if #items < 2 then return items end
  local left, right = {}, {}
  for i, item in ipairs(items) do table.insert(i * 2 <= #items and left or right, item) end
  left, right = merge_sort(left, precedes), merge_sort(right, precedes)
  local merged, i, j = {}, 1, 1
  for k = 1, #items do
    if j > #right or i <= #left and not precedes(right[j], left[i]) then
      merged[k], i = left[i], i + 1
    else
      merged[k], j = right[j], j + 1
    end
  end
  return merged
end

local total = 0
for _ = 1, 8 do
  local numbers, names, people = {}, {}, {}
  for i = 1, 20000 do
    numbers[i], names[i] = random(1000000), "name" .. random(50000)
    people[i] = { id = i, name = names[i], age = random(90) }
  end
  local merged = merge_sort(numbers, function(a, b) return a > b end)
  table.sort(numbers)
  table.sort(names)
  table.sort(people, function(a, b)
    if a.age ~= b.age then return a.age < b.age end
    return a.id > b.id
  end)
  for i = 1, #numbers, 97 do total = total + numbers[i] % 1000 + merged[i] % 7 + #names[i] + people[i].id end
end
print(total)
