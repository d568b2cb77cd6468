-- dkjson, encoding and decoding records. Debian: lua-dkjson.
dofile("support/setup.lua")
local json = require("dkjson")
local records, count = {}, 0
for id = 1, 2000 do
  local address = { street = "Street " .. id, zip = 10000 + id, place = { north = id / 7, east = -id / 3 } }
  records[id] = { id = id, name = "user" .. id, tags = { "a", "b\n", "c" .. id % 7 }, address = address }
end
for round = 1, 15 do
  count = count + #json.decode(json.encode(records, { indent = round % 2 == 0 }))
end
print(count)
