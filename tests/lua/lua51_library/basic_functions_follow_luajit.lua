local show = require("show").show

show(error, 12)
show(function() error(12) end)
show(function() error(12, 0) end)
show(function() assert(false, "why") end)
show(function() assert(nil, "first", {}) end)
show(function() assert(false, {}, true) end)
show(xpcall)
show(xpcall, function(...) return ... end, print, 1, 2)
show(select, 1.9, "a", "b")
show(select, 2 ^ 32 + 1, "a")
show(setmetatable, {}, 1)
for _, numeral in ipairs { "0x1f", " -ff ", "0x", "-0", "ffffffffffffffffff", "1\0002", "1.0" } do
  show(tonumber, numeral, 16)
end
show(tonumber, 10, 2)
show(tonumber, "1e1", 10)
show(unpack, { 1, 2, 3 }, 1.9, 2.9)
show(function() return select("#", unpack({}, 1, 7997)) end)
show(unpack, {}, 1, 7998)

local object = setmetatable({ 1 }, { __index = { [2] = 2 }, __pairs = error, __ipairs = error, __name = "Thing" })
for index in ipairs(object) do print(index) end
for key in pairs(object) do print(key) end
show(ipairs, "text")
show(ipairs {}, object, 1)
show(function() return tostring(object):match "^%a+" end)
show(string.rep, object)
show(tostring, setmetatable({}, { __tostring = function() return 1, 2 end }))
print(print, string.format, io.type, type, os.remove, io.stdout.close, io.close, (ipairs {}), coroutine.wrap(print))
print(tostring(table.remove):find "builtin", tostring(require):find "builtin")

local standard = tostring
tostring = function(value) return "<" .. standard(value) .. ">" end
print(1, "a", nil)
tostring = function() end
local ok, message = pcall(print, 1)
tostring = standard
print(ok, message)

local proxy = newproxy(true)
print(type(proxy), getmetatable(newproxy()), getmetatable(newproxy(proxy)) == getmetatable(proxy))
show(newproxy, io.stdout)

show(collectgarbage, "generational")
show(collectgarbage, "setpause", 123)
show(collectgarbage, "setpause", 200)
print(gcinfo() % 1, coroutine.running())
show(coroutine.status, 1)
show(coroutine.wrap(function() return coroutine.resume(coroutine.running()) end))
