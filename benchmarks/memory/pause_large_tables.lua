-- A large dictionary and a large list, whose values are replaced. Run it with `--stats` for the longest pause.
local count = 200000 * (tonumber(arg[1]) or 1)
local dictionary, list, seed = {}, {}, 1
for index = 1, count do dictionary["key" .. index], list[index] = { index }, { index } end
for round = 1, 4 * count do
  seed = seed * 16807 % 2147483647
  dictionary["key" .. seed % count + 1], list[round % count + 1] = { round }, { round }
end
print(#list, dictionary.key1[1])
