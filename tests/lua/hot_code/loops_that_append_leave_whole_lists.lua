-- A loop that appends several elements at once leaves the list that single appends would: with its length, and no more.
local function check(list, length, element)
  assert(#list == length and list[length + 1] == nil)
  local count = 0
  for key, value in pairs(list) do
    count = count + 1
    assert(value == element(key) and math.type(value) == math.type(element(key)), key)
  end
  assert(count == length)
end

local function by_index(list, from, n) for i = 1, n do list[i] = from[i] * 2 end return list end
local function by_length(list, from, n) for i = 1, n do list[#list + 1] = from[i] * 2 end return list end
local function by_count(list, from, n)
  local count = 0
  for i = 1, n do count = count + 1 list[count] = from[i] * 2 end
  return list
end

local from = {}
for i = 1, 300 do from[i] = i + 0.25 end
local function doubled(key) return from[key] * 2 end

for _, fill in ipairs { by_index, by_length, by_count } do
  for round = 1, 60 do check(fill({}, from, round * 5), round * 5, doubled) end

  -- The list ends where an iteration fails.
  local stopped = {}
  from[42] = false
  assert(not pcall(fill, stopped, from, 100))
  from[42] = 42
  check(stopped, 41, doubled)
  check(fill({}, from, 100), 100, doubled)
  from[42] = 42.25

  local seen = 0
  local watched = setmetatable({}, { __newindex = function(list, key, value) seen = seen + 1 rawset(list, key, value) end })
  check(fill(watched, from, 100), 100, doubled)
  assert(seen == 100)
end

-- Each element is read some iterations after it was appended.
local own = { 1.5, 2.5, 3.5 }
check(by_length(own, own, 60), 63, function(key) return ((key - 1) % 3 + 1.5) * 2 ^ ((key - 1) // 3) end)

local function quotients(list, n) local made = {} for i = 1, n do made[i] = list[i] // 7 * 1000 + list[i] % 10 end return made end
local numbers = {}
for i = 1, 200 do numbers[i] = (i - 100) * i end
for _ = 1, 30 do quotients(numbers, 200) end
numbers[50], numbers[90], numbers[130] = math.mininteger, math.maxinteger, 1 << 31
local seven, ten = tonumber "7", tonumber "10"
check(quotients(numbers, 200), 200, function(key) return numbers[key] // seven * 1000 + numbers[key] % ten end)
