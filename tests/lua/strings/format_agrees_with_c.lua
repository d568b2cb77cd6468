local helpers = require "show"
math.randomseed(1)
local function pick(list) return list[math.random(#list)] end
local values = { 0, -0.0, 1, -1, 255, 0.5, 1.5, 2.5, 0.125, 1e15, 1e-7, 123456.789, 1 / 0, math.mininteger, "", "a\0b", "text", "12" }
helpers.digest(8, 500, function()
  local format = "<%" .. pick { "", "", "-", "0", "+", " ", "#", "-0", "+ ", "#0" } .. pick { "", "", "1", "8", "25", "100" }
    .. pick { "", "", ".", ".0", ".2", ".14", ".17", ".30" } .. pick { "d", "i", "u", "o", "x", "X", "c", "f", "f", "e", "g", "a", "s", "q", "y" }
  local value = math.random(3) == 1 and (math.random() - 0.5) * 10.0 ^ math.random(-20, 16) or pick(values)
  return helpers.outcome(string.format, format .. ">%%", value)
end)
helpers.show(string.format, "%q", "\0001\r\n\"\\\127x\200")
helpers.show(string.format, "%q %q %q %q", 0 / 0, nil, true, 0.1)
helpers.show(string.format, "%d")
helpers.show(string.format, "%", 1)
helpers.show(string.format, "%" .. ("0"):rep(21) .. "d", 1)
helpers.show(string.format, "%10p|%s", 1, setmetatable({}, { __tostring = function() collectgarbage() return "own" end }))
