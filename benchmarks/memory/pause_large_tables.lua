-- A large dictionary and a large list, whose values are replaced. The argument multiplies the size.
local gaps = require "gaps"
local count = 200000 * (tonumber(arg[1]) or 1)
local dictionary, list, seed = {}, {}, 1
for index = 1, count do
  gaps.tick()
  dictionary["key" .. index], list[index] = { index }, { index }
end
for round = 1, 4 * count do
  gaps.tick()
  seed = seed * 16807 % 2147483647
  dictionary["key" .. seed % count + 1], list[round % count + 1] = { round }, { round }
end
print(#list, dictionary.key1[1])
gaps.report()
