-- Assigning to a key that exists, or clearing one that does not, moves nothing, even at a site that grows arrays.
local function set(subject, key, value) subject[key] = value end
for _ = 1, 3000 do
  local list = {}
  for key = 1, 9 do set(list, key, key) end
end
local sparse, visits = {}, 0
for _, key in ipairs({ 7, 100, 200, 300, 1, 2 }) do sparse[key] = 1 end
for key, value in pairs(sparse) do
  visits = visits + 1
  set(sparse, key, value + 1)
  set(sparse, 5, nil)
end
assert(visits == 6 and sparse[7] == 2 and sparse[300] == 2)

-- A loop that may have a closing value starts from the first key, wherever the last run of it stopped.
local function count(subject, closing)
  local entries = 0
  for _ in next, subject, nil, closing do entries = entries + 1 end
  return entries
end
local function run(subject) return (count(subject)) end
assert(count({ 1, 2, 3 }, setmetatable({}, { __close = function() end })) == 3)
for _ = 1, 5000 do assert(run({ 1, 2, 3 }) == 3) end
assert(run({ "a", "b", "c", "d", "e" }) == 5 and run({ 1.5, 2, 3, 4, 5, 6 }) == 6)
