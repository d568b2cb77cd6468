-- Building packets with `ffi.fill` and `ffi.copy`, taking them apart with a buffer, and logging them with `putf`.
local ffi, buffer = require "ffi", require "string.buffer"

local packet, reader, log = ffi.new "uint8_t[96]", buffer.new(), buffer.new()
local verbs, paths, total = { [0] = "GET", "PUT", "DEL" }, {}, 0
for i = 0, 63 do paths[i] = "/items/" .. i * i end

for i = 1, 2000000 do
  local path = paths[i % 64]
  ffi.fill(packet, 48)
  ffi.copy(packet, verbs[i % 3], 3)
  packet[3] = #path
  ffi.copy(packet + 4, path)
  ffi.fill(packet + 32, 8, i % 26 + 65)

  local verb, length = reader:set(packet, 40):get(3, 1)
  local name = reader:get(length:byte())
  total = total + #verb + #name + #reader
  if i % 4 == 0 then log:putf("%s %-12s %.2f ms, %g kB\n", verb, name, i % 977 / 7, i % 4096 / 8) end
  if #log > 4000 then total = total + #log:get() end
end
print(total)
