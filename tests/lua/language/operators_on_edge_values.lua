local outcome = require("show").outcome
local values = { 0, -1, 7, -0.0, 2.5, 64, math.mininteger, math.maxinteger, 2 ^ 63, 1 / 0, 0 / 0 }
for operator in ("+ - * / // % ^ & | ~ << >> < <= =="):gmatch "%S+" do
  local apply, sum = load("local a, b = ... return a " .. operator .. " b", "=operator"), 0
  for _, a in ipairs(values) do
    for _, b in ipairs(values) do
      for _, byte in ipairs { outcome(apply, a, b):byte(1, -1) } do sum = sum * 31 + byte end
    end
  end
  print(operator, sum)
end
