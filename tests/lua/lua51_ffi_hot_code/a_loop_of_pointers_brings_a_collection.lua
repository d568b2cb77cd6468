-- The pointers are never allocated in optimized code, but must still count as garbage.
-- LuaJIT's compiled code would never end the loop.
local ffi = require "ffi"
local bytes, is_finalized = ffi.new("uint8_t[2]"), false
local function doom() ffi.gc(ffi.new "int[1]", function() is_finalized = true end) end

for _ = 1, 3 do
  is_finalized = false
  coroutine.wrap(doom)()
  local pointer, is_forward = bytes + 0, true
  while not is_finalized do
    if is_forward then pointer = pointer + 1 else pointer = pointer - 1 end
    is_forward = not is_forward
  end
  assert(pointer - bytes == (is_forward and 0 or 1))
end
