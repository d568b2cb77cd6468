-- Pattern matching on a web server's log: match, gmatch, gsub and find.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local methods, paths, lines = { "GET", "POST", "PUT" }, { "users", "search", "static/app.js", "a%20b" }, {}
for i = 1, 3000 do
  lines[i] = string.format('10.%d.%d.%d [12/Mar/2024:%02d:%02d] "%s /%s?id=%d&sort=name&q=(a(b)c)" %d  ', random(255),
    random(255), random(255), random(23), random(59), methods[random(3)], paths[random(4)], random(9999), random(5) * 100)
end
local log, total = table.concat(lines, "\n"), 0

---@param code string
---@return string
local function unescape(code) return string.char(tonumber(code, 16)) end

for _ = 1, 40 do
  for line in log:gmatch("[^\n]+") do
    local address, hour, method, url, status = line:match('^(%S+) %[.-:(%d+):%d+%] "(%u+) ([^"]*)" (%d+)')
    for key, value in url:gmatch("[?&](%w+)=([^&]*)") do total = total + #key + #value end
    total = total + #address + tonumber(hour) + #method + tonumber(status) + #url:gsub("%%(%x%x)", unescape)
    total = total + #line:match("^%s*(.-)%s*$") + #url:match("%b()") + (line:find("search", 1, true) or 0)
  end
  total = total + select(2, log:gsub("%f[%w]%u+", { GET = "get", PUT = "put" }))
end
print(total)
