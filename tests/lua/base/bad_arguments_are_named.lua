local show = require("show").show
for _, name in ipairs { "assert", "getmetatable", "ipairs", "load", "next", "pairs", "pcall", "rawequal", "rawget",
  "rawlen", "rawset", "select", "setmetatable", "tostring", "type", "warn", "xpcall" } do
  show(_G[name])
  show(_G[name], false, io.stdout)
end
show(select, -1, "a", "b")
show(select, -3, "a", "b")
show(select, 9, "a")
show(next, {}, "absent")
show(collectgarbage, "sweep")
show(setmetatable, setmetatable({}, { __metatable = false }), {})
show(function() return ("x"):rep({}) end)
show(function() return setmetatable({}, { __index = string }):rep(2) end)
show(function() local alias = math.floor; return (alias("x")) end)
show(function() assert(nil, "why") end)
show(function() error("outer", 2) end)
show(error, { 1 })
