local ffi, buffer = require "ffi", require "string.buffer"
local queue = buffer.new()

local numbers = { 0, 1, -1, 9, 10, -10, 15, 16, 255, 99999, -100000, 2 ^ 31, -2 ^ 31, 10 ^ 14, -2 ^ 50 }
local function pad(n) return queue:putf("%d|%4d|%04d|%x|%02x|%12X|%025d|%30x|%c|", n, n, n, n, n, n, n, n, n % 256):put(n):get() end
for i = 1, 900 do
  local n = i < 890 and numbers[i % #numbers + 1] or i + 0.5
  assert(pad(n) == ("%d|%4d|%04d|%x|%02x|%12X|%025d|%30x|%c|"):format(n, n, n, n, n, n, n, n, n % 256) .. n)
end
print(pad(-65 - 256 * 4 + 130))

local word, sum = ffi.new "int32_t[1]", 0
for i = 1, 2000 do
  local space, room = queue:reserve(i % 9)
  assert(room >= i % 9)
  for at = 0, i % 9 - 1 do space[at] = i + at end
  word[0] = i * 65537
  queue:commit(i % 9):putcdata(word, 3)
  local bytes, count = queue:ref()
  sum = sum + count + bytes[0] + bytes[count - 1] + #queue
  if i % 40 == 0 then queue:set "borrowed" end
  if i % 900 == 0 then queue:free() end
end
print(sum)

local function commit(count) return #queue:commit(count) end
queue:set "full"
for _ = 1, 500 do assert(commit(0) == 4) end
print((pcall(commit, 1)), (pcall(commit, -1)))
local function is_null(own) return own:ref() == nil end
for _ = 1, 500 do assert(not is_null(queue)) end
print(is_null(buffer.new()))

-- Only a userdata is asked for its length, and the handler's second argument is nil.
local proxy, lengths = newproxy(true), 0
getmetatable(proxy).__len = function(_, second) return second == nil and 1 or 100 end
local list = setmetatable({ 1, 2 }, getmetatable(proxy))
for i = 1, 900 do lengths = lengths + #(i < 800 and proxy or list) end
print(lengths)
