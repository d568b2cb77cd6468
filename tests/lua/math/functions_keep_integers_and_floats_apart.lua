local outcome = require("show").outcome
local values = { 0, -0.0, 3, -3.5, 2 ^ 63, math.mininteger, 1 / 0, 0 / 0, "8" }
local names = {}
for name, value in pairs(math) do
  if type(value) == "function" and not name:find "random" then names[#names + 1] = name end
end
table.sort(names)
for _, name in ipairs(names) do
  local row = {}
  for _, value in ipairs(values) do row[#row + 1] = outcome(math[name], value, 2):gsub("^error.*", "error") end
  print(name, table.concat(row, " | "), (outcome(math[name]):gsub("atan2", "atan")))
end
print(outcome(math.fmod, 1, 0), math.fmod(math.mininteger, -1), math.fmod(-7, 2), math.log(1000, 10), math.log(81, 3))
print(math.atan2 == math.atan)
