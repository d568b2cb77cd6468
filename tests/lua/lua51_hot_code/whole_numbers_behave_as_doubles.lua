-- Each function gets hot on small whole numbers, and then meets results that only a float can hold.
local function show(value) return value ~= value and "nan" or string.format("%.17g", value) end

local operators = { "a + b", "a - b", "a * b", "a % b", "a / b", "-a", "a * 3", "a * -3", "a * 0", "a - 0", "a + 1", "a % 7",
  "a % -7", "a * a", "a * 1e9", "a % 2^32", "(a % 256) * 65536 + b % 100", "math.floor(a / 3)", "math.floor(a / 4)",
  "math.floor(a / b)", "math.ceil(a / 5)", "math.abs(a)", "math.max(a, b)", "math.min(a, b)", "math.fmod(a, b)" }
local zero = 0
local values = { 0, 1, -1, 7, -12, 2^31, -2^31, 2^51 - 1, -2^51, 2^51, 2^53, 2^53 - 1, 1 - 2^53, 2^63, 0.5, -zero, 1 / 0 }

for _, operator in ipairs(operators) do
  local sum = 0
  for _, a in ipairs(values) do
    local apply = load("return function(a, b) return " .. operator .. " end")()
    for round = 1, 2100 do apply(round % 50 + 1, round % 7 + 1) end
    for _, b in ipairs(values) do
      for _, byte in ipairs { show(apply(a, b)):byte(1, -1) } do sum = (sum * 31 + byte) % 1000003 end
    end
  end
  print(operator, sum)
end

local function range(first, last, step)
  local seen = {}
  for index = first, last, step do
    seen[#seen + 1] = index
    if #seen == 4 then break end
  end
  return seen
end
for _, case in ipairs { { 1, 1 / 0, 1 }, { 1.0, 3.5, 1.0 }, { "1", "2", "1" }, { -1, -1 / 0, -1 }, { 2^51 - 2, 2^53, 1 },
  { 1, 2, 0 }, { 2, 1, 0 }, { 2, 1, -zero }, { 1, 0 / 0, 1 }, { -zero, 1, 1 }, { 1, 2, 0.5 }, { 1, 1e300, 2^51 }, { 1, 3, 1 } } do
  for _ = 1, 1500 do range(1, 3, 1) end
  local seen = range(case[1], case[2], case[3])
  for index, value in ipairs(seen) do seen[index] = show(value) end
  print(table.concat(seen, " "))
end

local function successors(keys)
  local last
  for key in pairs(keys) do last = key + 1 - key end
  return last
end
for _ = 1, 2100 do successors { [1000] = true } end
print(successors { [2^60] = true }, next({ 1, 2 }, 1.0))
print(1e15, 123456789012345, 2^53, 10 / 2, 0 / 0, -zero, 0.1 .. "", 1e100, "10" + "0x10", -"2", tonumber "0b101", tonumber "-inf")
