-- A long chain of small nodes, built, reversed and dropped.
local size = tonumber(arg[1]) or 1

local sum = 0
for _ = 1, 3 do
  local head, reversed
  for value = 1, 400000 * size do head = { value = value, rest = head } end
  while head do head.rest, reversed, head = reversed, head, head.rest end
  sum = sum + reversed.value
end
print(sum)
