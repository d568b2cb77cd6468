-- Builds each pattern from data, and uses it once.
local scale = tonumber(arg and arg[1]) or 1

local checksum = 0
for i = 1, 100000 * scale do
  local key = "key" .. i
  local line = "size=3&" .. key .. "=value" .. i % 97 .. "&last=" .. key
  local first, last = line:find("[&?]" .. key .. "=%w+")
  checksum = (checksum + first + last + #line:match(key .. "=([^&]*)") + #line:gsub("=" .. key .. "$", "")) % 1000003
end
print(checksum)
