-- Records written with `string.pack` and read back.
local size = tonumber(arg[1]) or 1

local sum = 0
for id = 1, 400000 * size do
  local record = string.pack("<I4s1dz", id, "name", id / 3, "note")
  local number, name = string.unpack("<I4s1dz", record)
  sum = sum + number + #name
end
print(sum)
