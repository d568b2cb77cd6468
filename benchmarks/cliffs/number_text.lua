-- Numbers turned into text and back.
local size = tonumber(arg[1]) or 1

local sum = 0
for step = 1, 100000 * size do
  local x = step / 7
  sum = sum + #tostring(x) + #("%.3f %5d %g %x"):format(x, step, x, step) + math.floor(tonumber(step .. ".5") or 0)
end
print(sum)
