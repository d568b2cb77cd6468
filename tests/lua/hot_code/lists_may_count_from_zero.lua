-- Each function is run until it is hot, and then on tables that keep key 0 elsewhere, or lack it.
local function zero_based(count, first)
  local list = first or {}
  for i = 0, count - 1 do list[i] = i + 1 end
  return list
end

local function sum(list, first, last, step)
  local total = 0
  for i = first, last, step do total = total + (list[i] or 1000) end
  return total
end

local function sum_up(list, count)
  local total = 0
  for i = 0, count - 1 do total = total + list[i] end
  return total
end

-- The key is 0 in the second iteration.
local function accumulate(list, count)
  for i = 0, count - 1 do
    if i > 0 then list[i] = list[i] + list[i - 1] end
  end
  return list[count - 1]
end

local function swap(list, i, j)
  list[i], list[j] = list[j], list[i]
  return list[i] * 10 + list[j]
end

-- The two tables may be one, and the two keys too.
local function store_and_load(a, b, i, j)
  local before = a[i]
  b[j] = before + 100
  return a[i] - before
end

local function vector(x, y, keep)
  local v = { [0] = x, y }
  v[0] = v[0] + v[1]
  return keep and v or v[0] + #v
end

local function count_keys(list)
  local keys, total = 0, 0
  for key, value in pairs(list) do
    assert(list[key] == value)
    keys, total = keys + 1, total + (key == 0 and value or 0)
  end
  return keys, total
end

for round = 1, 400 do
  local is_late = round > 350
  local function make(count)
    if is_late and round % 3 == 0 then return zero_based(count, { name = 1 }) end
    local list = zero_based(count)
    if is_late and round % 3 == 1 then list[-5] = 1 end
    return list
  end
  local list = make(6)
  assert(#list == 5 and sum_up(list, 6) == 21 and sum(list, 5, 0, -1) == 21 and sum(list, -1, 6, 1) == 2021)
  assert(swap(list, 0, 3) == 41 and swap(list, round % 6, round % 6) % 11 == 0 and swap(list, 3, 0) == 41)
  assert(accumulate(list, 6) == 21 and list[0] == 1 and list[0.0] == 1 and rawget(list, 0) == 1)

  local a, b, i, j = make(3), make(3), round % 3, round % 2
  assert(store_and_load(a, b, i, j) == 0 and store_and_load(a, a, i, j) == (i == j and 100 or 0))

  assert(vector(round, 2) == round + 3)
  if is_late then assert(vector(1, 2, true)[0] == 3 and next(vector(1, 2, true)) ~= nil) end

  local plain = zero_based(4)
  plain.field = true
  assert(count_keys(plain) == 5 and select(2, count_keys(plain)) == 1)
  plain[0] = nil
  assert(count_keys(plain) == 4 and plain[0] == nil and sum(plain, 0, 3, 1) == 1009)
  setmetatable(plain, { __index = function() return 7 end, __newindex = function() plain.field = false end })
  if is_late then
    assert(sum_up(plain, 4) == 16 and store_and_load(plain, plain, 0, 0) == 0 and plain.field == false)
    assert(not pcall(sum_up, { 1, 2, 3 }, 3))
  end
end

local weak = setmetatable({ [0] = {}, {} }, { __mode = "v" })
local kept = { [0] = { "kept" } }
collectgarbage()
assert(next(weak) == nil and kept[0][1] == "kept")
