-- A cache with weak values, nearly all of which die at once. The argument multiplies the size.
local cache, sum = setmetatable({}, { __mode = "v" }), 0
for round = 1, 1000000 * (tonumber(arg[1]) or 1) do
  local key = round * 31 % 1000003
  local entry = cache[key]
  if not entry then
    entry = { key = key }
    cache[key] = entry
  end
  sum = sum + entry.key
end
print(sum)
