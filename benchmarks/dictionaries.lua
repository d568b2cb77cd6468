-- Hash tables under churn: word counts, a least-recently-used cache, and a sparse set of integers.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local words = {}
for i = 1, 20000 do words[i] = "word" .. i * 7919 % 100003 end
---@return string
local function word() return words[random(random(#words))] end

local total = 0
for _ = 1, 12 do
  local counts = {}
  for _ = 1, 60000 do
    local key = word()
    counts[key] = (counts[key] or 0) + 1
  end
  for key, count in pairs(counts) do total = total + #key * count * count end
end

local cache, ring, size = {}, {}, 0
ring.next, ring.previous = ring, ring
for _ = 1, 800000 do
  local key = word()
  local entry = cache[key]
  if entry then
    total = total + 1
  elseif size < 2000 then
    entry, size = {}, size + 1
    entry.next, entry.previous = entry, entry
  else
    entry = ring.previous
    cache[entry.key] = nil
  end
  entry.previous.next, entry.next.previous = entry.next, entry.previous
  entry.key, entry.next, entry.previous, cache[key] = key, ring.next, ring, entry
  ring.next.previous, ring.next = entry, entry
end

local members = {}
for _ = 1, 2000000 do
  local key = random(30000) * 1021
  members[key] = not members[key] or nil
end
for key in next, members do total = total + key % 13 end
print(total)
