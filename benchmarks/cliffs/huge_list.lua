-- One list of numbers that grows to many millions.
local size = tonumber(arg[1]) or 1

local list, sum = {}, 0
for index = 1, 4200000 * size do list[#list + 1] = index * 0.5 end
for index = 1, #list, 1000 do sum = sum + list[index] end
print(sum)
