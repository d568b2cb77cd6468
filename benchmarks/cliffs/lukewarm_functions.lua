-- Many different functions that each run a few thousand steps and never again.
local size = tonumber(arg[1]) or 1

local sum = 0
for rule = 1, 2000 * size do
  local source = ("local sum = 0 for i = 1, ... do if i %% %d == 0 then sum = sum + i else sum = sum - 1 end end return sum")
  sum = sum + assert(load(source:format(rule % 97 + 2) .. " + " .. rule))(3000)
end
print(sum)
