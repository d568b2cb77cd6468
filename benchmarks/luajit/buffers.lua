-- String buffers: writing JSON, Base64 and a report, and then framing and reading messages.
local bit, buffer = require "bit", require "string.buffer"

---@alias StringBuffer any

---@param out StringBuffer
---@param value any
local function write_json(out, value)
  if type(value) == "string" then
    out:put('"', value, '"')
  elseif type(value) ~= "table" then
    out:put(tostring(value))
  elseif value[1] then
    out:put "["
    for i, item in ipairs(value) do
      if i > 1 then out:put "," end
      write_json(out, item)
    end
    out:put "]"
  else
    out:put '{"id":':put(value.id):put ',"name":'
    write_json(out, value.name)
    out:put ',"tags":'
    write_json(out, value.tags)
    out:put "}"
  end
end

local DIGITS = {}
for i = 0, 63 do DIGITS[i] = ("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"):sub(i + 1, i + 1) end

---@param out StringBuffer
---@param text string
local function write_base64(out, text)
  for i = 1, #text - 2, 3 do
    local a, b, c = text:byte(i, i + 2)
    local word = bit.bor(bit.lshift(a, 16), bit.lshift(b, 8), c)
    out:put(DIGITS[bit.rshift(word, 18)], DIGITS[bit.band(bit.rshift(word, 12), 63)])
    out:put(DIGITS[bit.band(bit.rshift(word, 6), 63)], DIGITS[bit.band(word, 63)])
  end
end

local records = {}
for i = 1, 200 do records[i] = { id = i * 37, name = "record " .. i, tags = { "red", i % 2 == 0, i, "green" } } end

local out, queue, total = buffer.new(), buffer.new(), 0
for _ = 1, 3000 do
  write_json(out:reset(), records)
  write_base64(out, out:get())
  total = total + #out:tostring()
  for i, record in ipairs(records) do
    out:reset():putf("%s has %d tags", record.name, #record.tags):putf(" (%04x, %5.1f%%)\n", record.id, i / 2)
    queue:put(string.char(#out), out)
  end
  while #queue > 0 do total = total + #queue:get(queue:get(1):byte()) end
end
print(total)
