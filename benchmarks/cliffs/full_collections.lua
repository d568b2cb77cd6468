-- A full collection for each small piece of work, on a tiny heap. The argument multiplies the size.
local sum, last = 0, { 0 }
for round = 1, 20000 * (tonumber(arg[1]) or 1) do
  last = { last[1] + round }
  sum = sum + last[1] % 7
  collectgarbage()
end
print(sum)
