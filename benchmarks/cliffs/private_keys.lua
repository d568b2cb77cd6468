-- Records that each get one key which is not a name.
local size = tonumber(arg[1]) or 1

local private, records = {}, {}
for id = 1, 200000 * size do
  local record = { id = id, x = 0, y = 0, width = 1, height = 1, colour = "red", visible = true }
  record[private] = id
  records[id] = record
end
print(#records, records[#records][private])
