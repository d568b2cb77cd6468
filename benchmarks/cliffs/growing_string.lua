-- Text built by adding to one string again and again.
local size = tonumber(arg[1]) or 1

local length = 0
for _ = 1, 10 * size do
  local text = ""
  for line = 1, 4000 do text = text .. "line " .. line .. "\n" end
  length = length + #text
end
print(length)
