-- A large dictionary of strings, counted and then traversed.
local size = tonumber(arg[1]) or 1

local counts, sum = {}, 0
for index = 1, 600000 * size do
  local word = "w" .. index * 7919 % (200000 * size)
  counts[word] = (counts[word] or 0) + 1
end
for word, count in pairs(counts) do sum = sum + #word * count end
print(sum)
