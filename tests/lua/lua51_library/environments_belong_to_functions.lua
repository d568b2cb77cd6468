local show = require("show").show
local globals, getfenv, setfenv = _G, getfenv, setfenv
marker = "global"

local function read() return marker end
print(setfenv(read, { marker = "own" }) == read, read(), getfenv(read).marker, getfenv(print) == globals)
local function switch()
  local before = function() return marker end
  setfenv(1, { marker = "switched" })
  return before(), marker, (function() return marker end)()
end
print(switch())
show(getfenv, -1)
show(getfenv, 100)
show(setfenv, print, {})
show(debug.setfenv, {}, {})

print(loadstring("return marker", "=text", "t", { marker = "given" })(), load("return marker", nil, nil, 1)())
print(coroutine.wrap(function()
  setfenv(0, { marker = "thread" })
  return loadstring "return marker"(), marker, getfenv(0).marker
end)())
local proxy = newproxy()
print(debug.getfenv(proxy) == globals, debug.getfenv(debug.setfenv(proxy, { 7 }))[1], debug.getfenv(1))
