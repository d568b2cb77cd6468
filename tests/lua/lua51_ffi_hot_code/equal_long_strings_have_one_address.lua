local ffi = require "ffi"

local function address(text) return ffi.cast("const char *", text) end

--- Makes a new copy each time. Those of many pieces lie in an append buffer.
local function spell(id, pieces)
  local text = ""
  for _ = 1, pieces do text = text .. ("%050d"):format(id) end
  return text
end

-- A key keeps the bytes of every equal string, whether their address is taken before or after it is stored.
local kept, pinned = {}, {}
for round = 1, 300 do
  local id, pieces = round % 20, round % 2 == 0 and 1 or 12
  local text = spell(id, pieces)
  if round % 3 == 0 then
    pinned[round] = address(text)
    kept[text] = true
  else
    kept[text] = true
    if round > 40 then pinned[round] = address(text) end
  end
  if round % 70 == 0 then collectgarbage() end
end
collectgarbage()
for round = 1, 300 do spell(100 + round, round % 13) end
for round, pointer in pairs(pinned) do
  local text = spell(round % 20, round % 2 == 0 and 1 or 12)
  assert(pointer == address(text) and ffi.string(pointer) == text)
end

-- A later copy keeps the bytes of the first.
local first, second = spell(7777, 1), spell(7777, 1)
local pointer = address(first)
assert(address(second) == pointer)
first = nil
collectgarbage()
collectgarbage()
for round = 1, 100 do spell(round, 1) end
assert(first == nil and ffi.string(pointer) == second and address(spell(7777, 1)) == pointer)
