local helpers = require "show"
math.randomseed(4)
helpers.digest(4, 25, function()
  local list, log = {}, {}
  for i = 1, math.random(0, 90) do list[i] = { key = math.random(8), id = i } end
  table.sort(list, function(a, b) log[#log + 1] = a.id .. "<" .. b.id; return a.key < b.key end)
  for _, element in ipairs(list) do log[#log + 1] = element.id end
  return table.concat(log, " ")
end)
for _, list in ipairs { { 3, 1, 2, -7 }, { 0.0, -0.0, 1.5, -0.0, 0.0 }, { 1, 1.0, 0, 1.0, 1 }, { "b", "a\0b", "", "a\0a", "B" }, { 1, "x" } } do
  helpers.show(function() table.sort(list) return table.unpack(list) end)
end
helpers.show(table.sort, { 1, 2, 3, 4, 5 }, function() return true end)
local large = {}
for i = 1, 70000 do large[i] = math.random(1000) end
table.sort(large)
for i = 2, #large do assert(large[i - 1] <= large[i]) end
