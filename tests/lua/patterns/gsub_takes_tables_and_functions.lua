local show = require("show").show
show(string.gsub, "one two three", "%a+", { one = 1, two = false })
show(string.gsub, "one two three", "(%a)(%a+)", function(head, tail) collectgarbage() return tail .. head end, 2)
show(string.gsub, "abc", "()", setmetatable({}, { __index = function(_, position) return position * 1.5 end }))
show(string.gsub, "abc", ".", function(c) return (c:gsub(".", "%0%0")) end)
show(string.gsub, "abc", ".", function() return {} end)
show(string.gsub, "abc", ".", true)
show(string.gsub, 1234, 2, 0)
show(coroutine.wrap(function() return ("a"):gsub(".", coroutine.yield) end))
