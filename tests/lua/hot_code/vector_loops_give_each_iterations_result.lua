-- Loops that run several iterations at once compute what single iterations do, and stop in time for whatever they did not expect.
local agree = require "vector_twins"
local min, max = math.mininteger, math.maxinteger
local function float(i) return i * 0.3 - 4.1 end
local function integer(i) return i * 7 % 23 - 11 end

local function extremes(values)
  return function(given)
    for i = 1, 47 do given.a[i], given.b[i] = values[i % #values + 1], values[i // #values % #values + 1] end
  end
end
local function with(upsets)
  upsets[#upsets + 1] = function(given) given.b, given.c = given.a, given.a end
  upsets[#upsets + 1] = function(given) given.a[30], given.c[22] = "2", false end
  upsets[#upsets + 1] = function(given) given.a[31], given.b[17] = 2.5, 7 end
  upsets[#upsets + 1] = function(given) for i = 47, 33, -1 do given.b[i] = nil end end
  return upsets
end
local floats = with { extremes { 0.0, -0.0, 0 / 0, math.huge, -1e308, 5e-324, -2.5 }, extremes { 2 ^ 51, -2 ^ 52, 2 ^ 63, 0.5 } }
local integers = with { extremes { min, max, 0, -1, 1 << 32, (1 << 53) + 1, -(1 << 31) - 1 } }

for _, body in ipairs {
  "c[i] = a[i] * k + b[i] / 3 - i",
  "c[i] = math.sqrt(math.abs(-a[i])) + a[i] // 2",
  "c[i] = math.floor(a[i]) + math.ceil(b[i])",
  "c[i] = (a[i - 1] + a[i + 1] + b[i + 4]) / 2",
  "c[i] = math.max(a[i], b[i]) b[i] = math.min(a[i], b[i])",
  "if a[i] < b[i] then c[i] = a[i] elseif a[i] == b[i] then c[i] = k elseif not (a[i] >= k) then b[i] = 0.5 end",
  "s = s + a[i] * b[i]",
  "s = a[i] - s",
  "if a[i] > s then s = a[i] end",
  "c[i + 1] = a[i] + 1",
  "c[i] = i",
} do agree(body, float, floats) end

for _, body in ipairs {
  "c[i] = a[i] * b[i] - (a[i] ~ i) + (b[i] | k)",
  "c[i] = (a[i] << 5) + (a[i] >> 7) + b[i] // 8 + b[i] % 4",
  "c[i] = a[i] + 0.0",
  "c[i] = math.max(a[i], b[i]) - math.min(a[i], k)",
  "if a[i] >= b[i] and a[i] ~= k then s = s + a[i] else s = s - 1 end",
  "if a[i] <= s then s = a[i] end",
  "s = s ~ a[i]",
  "s = s + a[i] c[i] = s",
  "s = s * 3 + a[i]",
  "c[at] = a[i] + at at = at + 1",
  "if a[i] == math.maxinteger then s = i break end",
  "s = s + (b[i + 6] or 1)",
  "a[i], b[i] = b[i + 2], a[i]",
  "c[i] = true",
} do agree(body, integer, integers) end

for _, body in ipairs { "c[i] = a[i - 3] + i", "c[i] = math.max(c[i], a[i + 1] + 2)", "s = s + a[i] * i" } do
  agree(body, integer, integers, true)
end
