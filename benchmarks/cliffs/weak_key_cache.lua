-- Notes on objects that die at once, in a table with weak keys. The argument multiplies the size.
local notes, sum = setmetatable({}, { __mode = "k" }), 0
for round = 1, 1000000 * (tonumber(arg[1]) or 1) do
  local object = {}
  notes[object] = round % 2 == 0 and round or { round }
  sum = sum + (round % 2 == 0 and notes[object] or notes[object][1])
end
print(sum)
