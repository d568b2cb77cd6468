-- Short lists that also map each item to its position.
local size = tonumber(arg[1]) or 1

local names, sum = {}, 0
for index = 1, 50 do names[index] = "name" .. index end
for round = 1, 60000 * size do
  local set = {}
  for step = 1, 12 do
    local name = names[(round + step * step) % 50 + 1]
    if not set[name] then
      set[#set + 1] = name
      set[name] = #set
    end
  end
  sum = sum + #set
end
print(sum)
