local show = require("show").show
local up
for _, source in ipairs { "return x.y", "local t = {} return t.a.b", "local s = 'a' return s:nope()", "return {} .. 'x'", "return 1 < '2'",
  "return {} < {}", "local n = 1.5 return n | 1", "return #5", "return 1 // 0", "return 1 % 0", "for i = 1, 2, 0 do end",
  "for i = 'a', 2 do end", "for _ in 5 do end", "local t = {} t[nil] = 1", "local t = {} t[0/0] = 1", "local c <close> = 1",
  "goto out", "local k <const> = 1 k = 2", "return " .. ("("):rep(300) .. 1 .. (")"):rep(300) } do
  show(function() return assert(load(source, "=chunk"))() end)
end
show(function() return up.field end)
show(xpcall, error, function(message) return message .. "!" end, "handled")
