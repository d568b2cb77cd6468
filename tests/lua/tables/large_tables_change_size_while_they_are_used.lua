-- A large dictionary grows and drops its removed keys a little at a time. Every key is found, and traversed once, at any
-- point in between. The stress modes count the smaller tables here as large, and the other modes only the last.
local seed = 1
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local makers = {
  function(number) return "key" .. number end,
  function(number) return ("long key "):rep(5) .. number end,
  function(number) return { number } end,
  function(number) return -number end,
  function(number) return number * 1000003 end,
  function(number) return number + 0.5 end,
}

local function check(subject, keys, first, last)
  local count = 0
  for key, value in pairs(subject) do
    local number = type(value) == "table" and value[1] or value
    assert(keys[number] == key and number >= first)
    count = count + 1
  end
  assert(count == last - first + 1)
  for number = first, last do assert(subject[keys[number]]) end
end

-- Keeps the latest `size` keys of `total`.
local function churn(size, total, checks, make, is_boxed)
  local subject, keys, first = {}, {}, 1
  for last = 1, total do
    keys[last] = make(last)
    subject[keys[last]] = is_boxed and { last } or last
    if last - first == size then
      subject[keys[first]], keys[first], first = nil, false, first + 1
    end
    assert(subject[keys[first + random(last - first + 1) - 1]] and subject[make(last + 1)] == nil)
    if random(total) <= checks then check(subject, keys, first, last) end
  end
  check(subject, keys, first, total)
end

for _, make in ipairs(makers) do churn(1500, 7000, 10, make, true) end
churn(2300, 9000, 10, function(number) return makers[number % #makers + 1](number) end, true)
churn(140000, 270000, 2, makers[4], false)

-- Keys that come to fill most of a range move to the array part, from among any number of others.
for _, others in ipairs { 0, 3000 } do
  local subject = {}
  for number = 1, others do subject[number * 1000003] = number end
  for key = 8192, 1, -1 do subject[key] = key end
  for number = others + 1, others + 20000 do subject[number * 1000003] = number end
  subject[5000] = nil
  assert(#subject == 8192 and subject[4999] == 4999 and subject[20000 * 1000003] == 20000)
end

-- Taking the next key again and again leaves a run of removed entries, into which others then slide.
local pending, added, taken = {}, 0, 0
for _ = 1, 40 do
  for _ = 1, random(700) do
    added = added + 1
    pending[added + 0.5] = true
  end
  for _ = 1, random(500) do
    local key = next(pending)
    if key then pending[key], taken = nil, taken + 1 end
  end
  local count = 0
  for _ in pairs(pending) do count = count + 1 end
  assert(count == added - taken)
end

-- Entries slide under the collector, which is part of the way through them.
collectgarbage("incremental", 200, 100, 6)
for _, mode in ipairs { "", "k", "v", "kv" } do
  local subject, keys, values = setmetatable({}, { __mode = mode }), {}, {}
  for number = 1, 9000 do
    local place, key, value = number % 1200 + 1, { number }, { number }
    if mode == "" and keys[place] then subject[keys[place]] = nil end
    subject[key], keys[place], values[place] = value, key, mode:find "v" and value
    local old = keys[random(1200)]
    assert(not old or subject[old][1] == old[1])
    if number % 8 == 0 then collectgarbage("step") end
  end
  collectgarbage()
  local count = 0
  for key, value in pairs(subject) do
    assert(key[1] == value[1] and key[1] > 9000 - 1200)
    count = count + 1
  end
  assert(count == 1200)
end

-- A large list grows where it is, with and without holes.
for _, size in ipairs { 20000, 1100000 } do
  local list = {}
  for index = 1, size do list[index] = index end
  for index = size, size - 99, -1 do list[index] = nil end
  list[7] = nil
  for index = size - 99, 2 * size do list[index] = index end
  for index = 1, 2 * size do assert(list[index] == (index ~= 7 and index or nil)) end
  assert(list[2 * size + 1] == nil)
end
