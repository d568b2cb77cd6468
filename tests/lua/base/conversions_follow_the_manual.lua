local show = require("show").show
for _, text in ipairs { "10", " 0x1p4 ", "1e", "", "1 2", "9223372036854775808", "-0x1", "1\0", "inf", ".5", "5." } do
  show(tonumber, text)
end
for _, case in ipairs { { "ff", 16 }, { " -zz ", 36 }, { "8", 8 }, { "", 2 }, { "-", 2 }, { "1", 37 }, { 1, 10 } } do
  show(tonumber, case[1], case[2])
end
show(tonumber)
show(tonumber, nil)
for _, value in ipairs { 1e15, 1e14, -0.0, 1 / 0, 0.1, 2 ^ 63, math.mininteger, true } do show(tostring, value) end
show(tostring, setmetatable({}, { __tostring = function() return 7 end }))
show(tostring, setmetatable({}, { __tostring = function() return {} end }))
print((tostring(setmetatable({}, { __name = "Point" })):gsub("0x%x+", "ADDRESS")))
