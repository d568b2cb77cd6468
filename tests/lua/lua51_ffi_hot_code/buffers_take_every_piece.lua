local buffer = require "string.buffer"
local words = { "", "a", "to", "seven..", "eight...", "sixteen.........", ("long"):rep(9), 12, -0.25, 2 ^ 50, -1.2345678901234e-100 }
local function digest(text)
  local hash = 0
  for i = 1, #text do hash = (hash * 31 + text:byte(i)) % 1000003 end
  return hash
end
local queue, hash = buffer.new(), 0
for i = 1, 4000 do
  local word = words[i % #words + 1]
  if i == 3900 then word = setmetatable({}, { __tostring = function() return "object" end }) end
  queue:put("<\255a constant", word, string.char(i % 256), i):putf("%s=%d%%, and a longer tail", word, i * 2 ^ 40 - i)
  queue:putf("%d", i):skip(i % 5)
  hash = (hash + #queue + digest(queue:get(i % 60))) % 1000003
  if i % 50 == 0 then hash = hash + digest(queue:tostring()) + #queue:get() end
  if i % 70 == 0 then queue:set "borrowed" end
  if i % 110 == 0 then queue:reset() end
end
print(hash, #queue)
for i = 1, 4000 do
  local ok = pcall(queue.skip, i < 3990 and queue or io.stdout, 1)
  local fresh = buffer.new():put(i, words[7], words[7])
  hash = hash + #fresh:get(i < 3995 and 40 or 2.5) + (ok and 1 or 0)
end
print(hash)
