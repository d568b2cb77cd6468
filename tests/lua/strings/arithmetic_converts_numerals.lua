local show = require("show").show
show(function() return "10" + 1, "3" * "0.5", -"2", "7" // "2", "7" % 4, "2" ^ 2, " 0x10 " / 2, "3" | 4 end)
show(function() return "a" + 1 end)
show(function() return {} - "1" end)
show(function() return "1" // 0 end)
show(function() return "1" % 0 end)
show(function() return "1.5" | 1 end)
show(function() return "a" + setmetatable({}, { __add = function(left) return left .. "!" end }) end)
