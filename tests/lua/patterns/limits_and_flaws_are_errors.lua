local show = require("show").show
local long = ("a"):rep(300)
for _, count in ipairs { 199, 200 } do
  show(string.find, long, ("a?"):rep(count))
  show(string.find, ("ab"):rep(300), ("a+b"):rep(count))
  show(string.find, long, ("b*"):rep(count))
end
show(function() return select("#", long:match(("(a)"):rep(32))) end)
show(string.match, long, ("(a)"):rep(33))
show(string.match, "b", "a[")
show(string.match, "a", "a[")
show(string.gsub, "a", "(a", "x")
show(string.gsub, "a", "a", "%")
show(string.find, ("ab"):rep(50) .. "ac", "ac", 1, true)
