local buffer = require "string.buffer"
local function hex(text) return (text:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) end
local function filled(count, ...)
  local list = {}
  for index = 1, count do list[index] = true end
  for _, index in ipairs { ... } do list[index] = nil end
  return list
end
local late = { a = true, b = true, c = true }
late[1], late.a, late.b, late.c = true, nil, nil, nil

for _, list in ipairs {
  { true, nil, true }, { nil, nil, true }, { true, nil, nil, true, nil }, { [0] = true, nil, true }, { [2] = true },
  { true, [100] = true }, late, filled(5), filled(10, 1), filled(10, 4, 8), filled(10, 9, 10), filled(20, 2, 3, 16),
  filled(3, 1, 2, 3), { 1, 2, 3, 4, 5, 6, 7, 8.5, 9, 10, true, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21 },
} do
  local bytes = buffer.encode(list)
  print(hex(bytes), #list, #buffer.decode(bytes))
end
