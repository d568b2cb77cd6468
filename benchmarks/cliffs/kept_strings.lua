-- A million short strings, all kept.
local size = tonumber(arg[1]) or 1

local names, length = {}, 0
for id = 1, 600000 * size do names[id] = "user" .. id .. "@example.org" end
for _, name in ipairs(names) do length = length + #name end
print(length)
