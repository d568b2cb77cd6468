local function proxy(finalizer)
  local object = newproxy(true)
  getmetatable(object).__gc = finalizer
  return object
end

local function saying(text) return function() print(text) end end

-- Runs `make` where it leaves nothing in a register, and collects.
local function collect_after(make)
  local holder = { coroutine.wrap(make)() }
  holder[1] = nil
  collectgarbage()
end

collect_after(function() return setmetatable({}, { __gc = saying("a table") }) end)

-- The order is that in which they were made, newest first, and `__gc` is what it is at the end.
collect_after(function()
  local first, second, third = newproxy(false), proxy(saying("replaced")), proxy(saying("removed"))
  debug.setmetatable(first, { __gc = saying("first") })
  getmetatable(second).__gc, getmetatable(third).__gc = saying("second"), nil
  return { first, second, third }
end)

-- No object is finalized twice.
local revived
collect_after(function() return proxy(function(self) print("once") revived = self end) end)
debug.setmetatable(revived, { __gc = saying("twice") })
revived = nil
collectgarbage()

-- A weak value that only a finalized object has is still there, and the object itself is gone, except as a key.
local values, keys = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
collect_after(function()
  local owned = {}
  local object = proxy(function(self) print(values.owned == owned, values.object, values.other, keys[self]) end)
  values.owned, values.object, values.other, keys[object] = owned, object, {}, "property"
  return { object, values.other }
end)
collectgarbage()
print(next(values), next(keys))

-- A value keeps its weak key alive.
collect_after(function() local key = {} keys[key] = { key } end)
print(next(keys) ~= nil)

-- A loop that waits for a finalizer ends.
local is_done
coroutine.wrap(function() proxy(function() is_done = true end) end)()
repeat local _ = {} until is_done

for _, request in ipairs({ "collect", "step" }) do
  collectgarbage("stop")
  print(collectgarbage("isrunning"))
  collectgarbage(request)
  print(collectgarbage("isrunning"))
end
collectgarbage()
print(collectgarbage("step", 100000))

-- What finalizers make as the state closes is finalized too, up to ten times.
local function chain(count)
  return proxy(function() print("closing", count) chain(count + 1) end)
end
LAST = chain(1)
