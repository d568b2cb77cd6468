-- One generated pattern of over a thousand bytes, tried on many lines.
local size = tonumber(arg[1]) or 1

local pattern, matched = "^" .. ("(%w+),"):rep(20) .. ("%d+%.%d+,"):rep(150), 0
for line = 1, 1000000 * size do
  if not ("# comment " .. line % 10):find(pattern) then matched = matched + 1 end
end
print(matched)
