-- Strings of a few hundred bytes to a few kilobytes, some of them replaced.
local size = tonumber(arg[1]) or 1

local paragraphs, count, length = {}, 20000 * size, 0
for step = 1, 8 * count do paragraphs[step * 7 % count + 1] = ("word "):rep(step * 31 % 600 + 20) end
for _, paragraph in pairs(paragraphs) do length = length + #paragraph end
print(length)
