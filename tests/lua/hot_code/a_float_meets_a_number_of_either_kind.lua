local function f(i)
  local either = i % 4 == 0 and 3 or 0.625
  local count = 0
  for _ = 0.5, 4, either do count = count + 1 end
  return count + math.max(0.5, either) + math.min(either, 2.5)
end
local sum = 0
for i = 1, 1000 do sum = sum + f(i) end
assert(sum == 750 * 7.25 + 250 * 7.5)
