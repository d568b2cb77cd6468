-- The source of the chunks beside it, which the released command wrote. It has every kind of constant and statement.
local long = "a string of more than forty bytes, with \0 and \255 in it"
print(#long, long:byte(-7), 0x7fffffffffffffff, -1e308, 0.1, nil, true, false, ...)

local Stack = { __name = "Stack" }
Stack.__index = Stack
function Stack:push(...)
  for _, item in ipairs { ... } do self[#self + 1] = item end
  return self
end
print(table.concat(setmetatable({ 1, 2 }, Stack):push(3, "x" .. 4):push(), " "))

local function mix(a, b)
  local arithmetic = (a + b) * (a - b) + a / b + a // b + a % b + a ^ 2 - -b + (a + 1) * 2.5 - 0.25 + a % 7 + a // 3 + a / 4
  local bits = (a & b) | (a ~ b) | ~a & 255 | a << b % 5 | a >> b % 3 | a >> 1 | 1 << b % 4 | (a ~ 9) | 256
  local order = a < b and 1 or a <= b and 2 or a == 500 and 3 or a > 100 and 4 or a >= 50 and 5 or not b or 6
  return arithmetic, bits + order
end
local float, integer = 0.0, 0
for i = 1, 3000 do
  local x, y = mix(i, i % 97 + 1)
  float, integer = float + x, integer ~ y
end
for step = 1.0, 0, -0.25 do float = float + step end
print(("%.3f %d"):format(float, integer))

local function countdown(n) if n == 0 then return "lift-off" end return countdown(n - 1) end
local squares = coroutine.wrap(function()
  local n = 0
  repeat
    n = n + 1
    if n % 2 == 0 then goto continue end
    coroutine.yield(function() return n * n end)
    ::continue::
  until false
end)
print(countdown(1000), squares()(), squares()())

do
  local _ <close> = setmetatable({}, { __close = function() print "closed" end })
  local missing = {}
  print(pcall(function() return missing.field.deeper end))
end
