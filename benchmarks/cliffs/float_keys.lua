-- Results remembered under arguments that are not whole numbers.
local size = tonumber(arg[1]) or 1

local roots, sum = {}, 0
for step = 1, 2000000 * size do
  local x = step % (100000 * size) / 8 + 0.0625
  local root = roots[x]
  if not root then
    root = math.floor(math.sqrt(x))
    roots[x] = root
  end
  sum = sum + root
end
print(sum)
