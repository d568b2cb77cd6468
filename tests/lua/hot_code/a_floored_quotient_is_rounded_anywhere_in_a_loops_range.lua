-- `math.floor(a / 3)` divides floats, so it rounds a large integer, also where both ends of a loop's range are small or are not reached.
local three = tonumber "3"

local function from_low(low, high, step, stop)
  for i = low, high, step do
    local quotient = math.floor((i - low) / 3)
    if i >= stop then return quotient end
  end
end
for k = 1, 3000 do from_low(1, 20, 1 + k % 2, 5 + k % 9) end
assert(from_low(math.mininteger, math.maxinteger, 1 << 50, math.mininteger + (1 << 60)) == math.floor((1 << 60) / three))

local function endless(stop)
  for i = 1, math.maxinteger, 1 << 50 do
    local quotient = math.floor(i / 3)
    if i >= stop then return quotient end
  end
end
for _ = 1, 3000 do endless(2) end
assert(endless(1 << 60) == math.floor(((1 << 60) + 1) / three))
