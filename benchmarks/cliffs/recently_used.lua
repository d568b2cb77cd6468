-- A cache of limited size that drops the entry used longest ago.
local size = tonumber(arg[1]) or 1

local entries, count, hits, state = {}, 0, 0, 1
local ends = {}
ends.newer, ends.older = ends, ends
for _ = 1, 500000 * size do
  state = (state * 1103515245 + 12345) % 2147483648
  local key = "page" .. (state >> 8) % 4000
  local entry = entries[key]
  if entry then
    hits, entry.newer.older, entry.older.newer = hits + 1, entry.older, entry.newer
  else
    entry, count = { key = key }, count + 1
    entries[key] = entry
  end
  entry.newer, entry.older = ends, ends.older
  ends.older.newer, ends.older = entry, entry
  if count > 2000 then
    local oldest = ends.newer
    entries[oldest.key], count = nil, count - 1
    ends.newer, oldest.newer.older = oldest.newer, ends
  end
end
print(hits)
