-- A text of megabytes that passes through one library function after another.
local size = tonumber(arg[1]) or 1

local text, length = ("The quick brown fox, 42 times. "):rep(50000 * size), 0
for _ = 1, 3 do
  local changed = text:upper():gsub("FOX", "DOG"):lower():reverse()
  length = length + #changed + #table.concat({ changed, text }, "\n")
end
print(length)
