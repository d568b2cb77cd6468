local show = require("show").show
local shared = "up"
local function describe(level)
  local info = debug.getinfo(level + 1)
  print(info.what, info.short_src, info.currentline, info.linedefined, info.name, info.namewhat, info.istailcall, info.nups,
    info.nparams, info.isvararg)
end
local object = setmetatable({}, { __index = function() describe(1) end })
function object.method(self, first, ...)
  local second = shared
  describe(0) describe(1) describe(2)
  for _, index in ipairs { 2, 3, -1, -2 } do print(debug.getlocal(1, index)) end
  print(debug.setlocal(1, 3, "changed"), second, object.absent)
  print((debug.traceback("here"):gsub("\n\t%[C%]: in %?$", "")))
end
object:method(1, "extra");
(function() return object:method(2) end)()
show(debug.getlocal, object.method, 2)
show(debug.getlocal, 50, 1)
show(debug.getinfo, 1, "X")
show(debug.getinfo, 50)

local function get() return shared end
local function other() return object end
show(debug.setupvalue, get, 1, "set")
show(debug.getupvalue, get, 1)
debug.upvaluejoin(other, 1, get, 1)
print(other(), debug.upvalueid(other, 1) == debug.upvalueid(get, 1), debug.upvalueid(get, 2))

local function recurse(depth) if depth == 0 then coroutine.yield() else recurse(depth - 1) end end
for _, depth in ipairs { 20, 21 } do
  local thread = coroutine.create(recurse)
  coroutine.resume(thread, depth)
  print(debug.traceback(thread):match("%.%.%.\t%b()"), debug.getlocal(thread, 3, 1))
end
