-- inspect, printing nested tables. Debian: lua-inspect.
dofile("support/setup.lua")
local inspect = require("inspect")
local records, length = {}, 0
for id = 1, 1500 do
  local address = { street = "Street " .. id, [id] = true, place = { north = id, east = -id } }
  records["key" .. id] = { id = id, name = "user" .. id, tags = { "a", "b\n", id % 7 }, address = address }
end
for _ = 1, 12 do length = length + #inspect(records) end
print(length)
