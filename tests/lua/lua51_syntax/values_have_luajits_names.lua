local long = ("n"):rep(50)
local sources = [[
local a = {} a.b.c = 1
local a, k = {}, "b" return a[k].c
local a = {} return a[1].c
return ("x")()
return (a or b).c
local a, b return (a or b).c
local a = {} return #a.x
local a = {} return 1 .. 2 .. a
local a = {} return 1 + a.x
local a = {} return a.x * 2
return a .. "x" .. b
local a return (function() return a.x end)()
local a = {} return (function() return a.x.y end)()
local a return (function() a.x = 1 end)()
local a return (function() return a() end)()
for k in 1 do end
local o = {} o:LONG()
local o = {} o.LONG()
LONG()
local o o:m()
x.y:m()
local o = {} for k in pairs { 1 } do o:m(k) end
local b = x return b.y]]
for source in sources:gmatch "[^\n]+" do
  local compiled = loadstring(source:gsub("LONG", long), "=s")
  print(select(2, pcall(compiled)), select(2, pcall(loadstring(string.dump(compiled, true), "=stripped"))))
end

local function called()
  local information = debug.getinfo(2, "n")
  print(information.namewhat, information.name)
end
local function handler() called() end
local object = setmetatable({}, { __index = handler, __add = handler, __lt = handler, __concat = handler })
local _ = object.x, object + 1, object < object, object .. ""
for _ in handler do print "never" end

local function show_locals()
  local names = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(2, index)
    if not name or name:find "temporary" then break end
    names[index] = name .. (type(value) == "string" and not name:find "for" and "=" .. value or "")
  end
  print(table.concat(names, " "))
end
local function loops(a)
  for k, v in pairs { key = "value" } do
    for i = 1, 1 do
      for _, w in ipairs { "inner" } do
        debug.setlocal(1, 6, "changed")
        show_locals()
        print(a, k, v, i, w)
      end
    end
  end
end
loops "parameter"

local one, two, three = 1, 2, 3
local function outer() return print, three, function() return one end, two end
for index = 1, 3 do print(debug.getupvalue(outer, index)) end
