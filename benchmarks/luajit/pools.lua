-- Structs from a pool: a free list, a hash table of chains, and a ring that says which entry is the oldest.
local ffi, bit = require "ffi", require "bit"

ffi.cdef [[
typedef struct entry { struct entry *next; int key, hits; } entry;
typedef struct { uint32_t head, tail; int keys[4096]; } ring;
typedef struct { entry *free, *buckets[1024]; ring ages; entry entries[4096]; } cache;
]]
local cache = ffi.new "cache" --[[@as table]]
for i = 0, 4095 do cache.entries[i].next, cache.free = cache.free, cache.entries + i end

---@param key integer
---@return table
local function find(key)
  local entry = cache.buckets[bit.band(key, 1023)]
  while entry ~= nil and entry.key ~= key do entry = entry.next end
  return entry
end

local function evict()
  local ages = cache.ages
  local key = ages.keys[bit.band(ages.head, 4095)]
  ages.head = ages.head + 1
  local link = cache.buckets + bit.band(key, 1023)
  while link[0].key ~= key do link = ffi.cast("entry **", link[0]) end
  local entry = link[0]
  link[0], entry.next, cache.free = entry.next, cache.free, entry
end

---@param key integer
local function insert(key)
  if cache.free == nil then evict() end
  local entry, bucket, ages = cache.free, bit.band(key, 1023), cache.ages
  cache.free = entry.next
  entry.key, entry.hits, entry.next, cache.buckets[bucket] = key, 0, cache.buckets[bucket], entry
  ages.keys[bit.band(ages.tail, 4095)], ages.tail = key, ages.tail + 1
end

local state, total = ffi.new("uint64_t", 2463534242), 0
for _ = 1, 1000 do
  for _ = 1, 4000 do
    state = bit.bxor(state, bit.lshift(state, 13))
    state = bit.bxor(state, bit.rshift(state, 7))
    state = bit.bxor(state, bit.lshift(state, 17))
    local key = tonumber(state % 6000) --[[@as integer]]
    local entry = find(key)
    if entry == nil then insert(key) else entry.hits = entry.hits + 1 end
  end
  for bucket = 0, 1023 do
    local entry = cache.buckets[bucket]
    while entry ~= nil do total, entry = total + entry.hits, entry.next end
  end
end
print(total)
