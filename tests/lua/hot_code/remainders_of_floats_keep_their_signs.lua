-- A remainder by a constant power of two, and the whole part of a float, are in hot code what they are by the general rule.
local function same(left, right) return left ~= left and right ~= right or ("%q"):format(left) == ("%q"):format(right) end
local function wrapped(x) return x % 2 ^ 32 end
local function fraction(x) return x % 1 end
local function whole(x) return (math.modf(x)) end
local function by(x, divisor) return x % divisor end

for i = 1, 3000 do assert(wrapped(i * 2.0 ^ 31) == i % 2 * 2 ^ 31 and fraction(i + 0.25) == 0.25 and whole(1.5 - i) == 2 - i - (i == 1 and 1 or 0)) end
for _, x in ipairs { 0.0, -0.0, 5e-324, -5e-324, -2.0 ^ 32, -0.5, -7.0, 2 ^ 53 + 2, 1e308, -1e308, math.huge, -math.huge, 0 / 0 } do
  assert(same(wrapped(x), by(x, 2 ^ 32)) and same(fraction(x), by(x, 1)), x)
  assert(same(whole(x), (select(2, pcall(math.modf, x)))), x)
end
