local buffer = require "string.buffer"
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
  print((table.concat(parts, " "):gsub("0x%x%x%x%x%x%x%x%x%x+", "ADDRESS"):gsub("[%w_]+%.lua:%d+: ", "")))
end
local function try(action) show(pcall(action)) end
local function hex(bytes) return (bytes:gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)) end
for _, value in ipairs { false, true, 1, -0.5, "hi", {}, { 1, x = "hi" }, { [0] = true, false }, { { {} } }, -2LL, 3ULL, 4i } do
  local bytes = buffer.encode(value)
  print(hex(bytes), buffer.encode(buffer.decode(bytes)) == bytes)
end
for _, length in ipairs { 191, 192, 8127, 8128 } do
  local bytes = buffer.encode(("x"):rep(length))
  print(hex(bytes:sub(1, 5)), #buffer.decode(bytes))
end
local sparse = { 1, 2, nil, 4, [2 ^ 40] = 5, [1.5] = 6, [-1] = 7 }
for key, value in pairs(buffer.decode(buffer.encode(sparse))) do sparse[key] = sparse[key] - value end
show(sparse[1], sparse[2], sparse[4], sparse[2 ^ 40], sparse[1.5], sparse[-1], buffer.decode "\6\255\255\255\255")

local class = {}
local stream = buffer.new { dict = { "first", false, "name" }, metatable = { false, class } }
stream:encode(setmetatable({ name = "name" }, class)):encode(nil):encode(2)
print(hex(stream:tostring()))
local object = stream:decode()
show(object.name, getmetatable(object) == class, stream:decode(), stream:decode(), #stream)

local cycle = {}
cycle[1] = cycle
for _, value in ipairs { print, cycle, { io.stdout } } do try(function() stream:encode(value) end) end
for _, bytes in ipairs {
  "", "\7\0", "\34x", "\0\0", "\19", "\15\0", "\14\0\8", "\9\1\0\1", "\9\2\1\2\1\2", "\12\255\255\255\0\0", ("\12\2"):rep(101),
} do try(function() return (buffer.decode(bytes)) end) end
