-- Each change is made once, from a callee, when the frames under it are compiled and inlined into each other.
local function heat(name, action)
  local offset, other = 1, 1000
  local function get_offset() return offset end
  local function get_other() return other end
  local function inner(i, visit, ...)
    local point = { x = i }
    local alias, scale = point, 2
    visit(i)
    return alias.x * scale + get_offset() + select("#", ...) + (... or 0)
  end
  local function outer(i, visit)
    local bonus = 0.5
    local result = inner(i, visit, 7)
    return result + bonus
  end
  local total = 0
  local function visit(i)
    if i == 4900 then action(get_offset, get_other) end
  end
  for i = 1, 5000 do total = total + outer(i, visit) end
  print(name, total)
end

heat("nothing", function() end)
heat("identity", function()
  local _, point = debug.getlocal(3, 3)
  local _, alias = debug.getlocal(3, 4)
  assert(point == alias and point == select(2, debug.getlocal(3, 3)))
  point.x = -1
end)
heat("setlocal", function() debug.setlocal(3, 5, 2.25) debug.setlocal(4, 3, "8") end)
heat("vararg", function() debug.setlocal(3, -1, 70) end)
heat("captured local", function() debug.setlocal(5, 3, 50) end)
heat("setupvalue", function(get_offset) debug.setupvalue(get_offset, 1, 5) end)
heat("upvaluejoin", function(get_offset, get_other) debug.upvaluejoin(get_offset, 1, get_other, 1) end)
heat("traceback", function() print(debug.traceback("", 2)) end)
heat("hook", function()
  local events = {}
  debug.sethook(function(event, line)
    events[#events + 1] = line or event
    if #events == 30 then
      debug.sethook()
      print(table.concat(events, " "))
    end
  end, "crl")
end)

-- The metatable of a basic type.
local function describe(value) return #value end
local lengths = 0
debug.setmetatable(0, { __len = function() return 1 end })
for i = 1, 5000 do
  if i == 4900 then debug.setmetatable(0, { __len = function() return 100 end }) end
  lengths = lengths + describe(i)
end
debug.setmetatable(0, nil)
print(lengths)

-- The frames of a suspended coroutine.
local function pause(i)
  local pair = { i, i + 1 }
  coroutine.yield()
  return pair[1] + pair[2]
end
local thread = coroutine.create(function()
  local sum = 0
  for i = 1, 5000 do sum = sum + pause(i) end
  return sum
end)
for _ = 1, 4900 do coroutine.resume(thread) end
print(debug.traceback(thread))
select(2, debug.getlocal(thread, 1, 2))[2] = 0.25
print(debug.getlocal(thread, 2, 1))
debug.setlocal(thread, 2, 1, 0)
for _ = 1, 100 do coroutine.resume(thread) end
print(coroutine.resume(thread))
