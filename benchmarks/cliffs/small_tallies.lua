-- Many dictionaries of a few dozen integer keys, all kept.
local size = tonumber(arg[1]) or 1

local tallies, sum = {}, 0
for index = 1, 50000 * size do
  local tally = {}
  for code = 1, 16 << index % 3 do tally[code * 100] = code end
  tallies[index] = tally
end
for _, tally in ipairs(tallies) do sum = sum + tally[1600] end
print(sum)
