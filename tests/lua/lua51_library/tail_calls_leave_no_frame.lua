local show = require("show").show
local function trace(...) return (debug.traceback(...):gsub("0x%x+", "ADDRESS")) end

local function fail() return error "blames the caller" end
show(fail)
show(function()
  fail()
end)
local function repeats() return string.rep() end
show(function() repeats() end)
local function whoami() return debug.getinfo(1, "nl") end
local info = whoami()
print(info.name, info.currentline)
local function inner() local own = debug.getinfo(1, "n") return own.name end
local function outer() return inner() end
print(outer())
local function blame_caller() error("from __tostring", 2) end
show(function()
  tostring(setmetatable({}, { __tostring = blame_caller }))
end)
local function protected() return pcall(function() print(trace "inside") end) end
protected()
local function peek() return debug.getlocal(1, 1) end
local function owner(argument) local name, value = peek() return name, value, argument end
print(owner "mine")

local function descend(depth, level)
  if depth == 0 then return trace("deep", level), nil end
  return (descend(depth - 1, level))
end
for _, depth in ipairs { 18, 19, 30 } do
  for _, level in ipairs { 1, 5, 20 } do
    local text = descend(depth, level)
    print(depth, level, select(2, text:gsub("\n", "")), (text:find "\n\t%.%.%.\n"))
  end
end
print(select(2, xpcall(error, trace, "unnamed")))
local thread = coroutine.create(function() coroutine.yield() end)
coroutine.resume(thread)
print(trace(thread))
show(debug.traceback, nil)
show(debug.getinfo, 1, "t")
show(debug.getinfo, "x")
show(debug.gethook)
show(function(...) local name, value = debug.getlocal(1, -1) return name, value, ... end, "extra")
show(debug.setmetatable, {}, nil)
show(debug.upvalueid, show, 9)
