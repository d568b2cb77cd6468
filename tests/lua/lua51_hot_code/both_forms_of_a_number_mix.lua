local function show(value) return string.format("%.17g", value) end

local function diffuse(rounds)
  local cells = { 100, 0, 0, 0, 0, 0 }
  for _ = 1, rounds do
    for i = 2, #cells - 1 do cells[i] = (cells[i - 1] + cells[i + 1]) / 2 end
  end
  return cells[3]
end
print(show(diffuse(3000)), show(diffuse(1)))

local function steps(n)
  local count = 0
  while n ~= 1 do n, count = n % 2 == 0 and n / 2 or 3 * n + 1, count + 1 end
  return count
end
local most = 0
for n = 1, 300 do most = math.max(most, steps(n)) end
print(most, steps(2^50 + 1))

local function clamp(x) if x > 5 then x = 5 elseif x < -5 then x = -5 end return 1 / x end
local function quotient(a, b) return 1 / (a / b) end
local function power(k) return 2^k end
local function total(last) local sum = 0 for i = last - 3, last do sum = sum + (i + 2) % 4 end return sum end
for i = 1, 2100 do clamp(i % 20 - 9.5) quotient(i * 3, 3) power(i % 60) total(i) end
print(show(clamp(-0.0)), show(quotient(0, -3)), show(quotient(1, 3)), show(power(-1074)), power(1024), total(2^51 - 1))
print(pcall(clamp, "1"))
