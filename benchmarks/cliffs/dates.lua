-- Times turned into tables and text and back.
local size = tonumber(arg[1]) or 1

local sum = 0
for day = 1, 60000 * size do
  local parts = os.date("!*t", day * 8640) --[[@as osdateparam]]
  sum = sum + parts.month + #os.date("!%Y-%m-%d %H:%M", day * 8640) + os.time(parts) % 60
end
print(sum)
