local ffi, buffer = require "ffi", require "string.buffer"
local queue, text = buffer.new(), "0123456789"

for round = 1, 3000 do
  local length, first = round % 11, round % 7
  queue:reset():put(text:sub(1, length))
  local a, b = queue:get(first, 2)
  local c, d, e = queue:get(1, nil, 3)
  local whole = text:sub(1, length)
  assert(a == whole:sub(1, first) and b == whole:sub(first + 1, first + 2) and c == whole:sub(first + 3, first + 3))
  assert(d == whole:sub(first + 4) and e == "" and #queue == 0)

  -- Only the buffer keeps the array alive.
  queue:set(ffi.new("uint8_t[4]", 65, 66, round % 256, 68), 3)
  if round % 500 == 0 then collectgarbage() end
  assert(queue:put("!"):get() == "AB" .. string.char(round % 256) .. "!")
end
