-- A traversal finds what is left, and what has come back, after the oldest keys have gone.
local function count(set)
  local total = 0
  for _ in pairs(set) do total = total + 1 end
  return total
end

for _, key in ipairs { function(i) return "k" .. i end, function(i) return -i end, function(i) return i + 0.5 end } do
  local set = {}
  for i = 1, 3000 do set[key(i)] = i end
  local removed = 0
  while next(set) do
    removed = removed + 1
    set[key(removed)] = nil
  end
  assert(removed == 3000)
  for i = 1, 3000, 7 do set[key(i)] = i end
  assert(count(set) == 429 and set[key(8)] == 8 and set[key(9)] == nil)

  -- A traversal goes on from a key that was cleared long before another one started.
  local seen = 0
  for own in next, set do
    set[own], seen = nil, seen + 1
    if seen % 40 == 0 then assert(count(set) == 429 - seen) end
  end
  assert(seen == 429 and next(set) == nil)
end

local function revive(set)
  local old = set.first
  local other = next(set)
  set.first = true
  return old, other
end
local names = {}
for i = 1, 70 do names[i] = "name" .. i end
for _ = 1, 3000 do
  local set = { first = true }
  for i = 1, 70 do set[names[i]] = true end
  set.first = nil
  for i = 1, 69 do set[names[i]] = nil end
  local old, other = revive(set)
  assert(old == nil and other == "name70" and set.first and count(set) == 2)
end
