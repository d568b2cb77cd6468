-- What `__close` methods and catchers receive, and how a coroutine closes itself.

local function closer(name, failure)
  return setmetatable({}, { __close = function(_, ...)
    print(name, ...)
    if failure then error(failure, 0) end
  end })
end

do local c <close> = closer("no error, no argument") end
print(pcall(function() local c <close> = closer("nil becomes") error() end))
print(xpcall(error, function(problem) print("the handler sees", problem) end))
print(coroutine.resume(coroutine.create(error)))

local function closing_itself(failure)
  local thread = coroutine.create(function()
    local outer <close> = closer("outer")
    pcall(function()
      local inner <close> = closer("inner", failure)
      table.sort({ 1, 2 }, function() coroutine.close() end)
    end)
    print("not reached")
  end)
  print(coroutine.resume(thread))
  print(coroutine.status(thread))
end
closing_itself()
closing_itself("failed")
print(pcall(coroutine.close))

local suspended = coroutine.create(function() local c <close> = closer("suspended") coroutine.yield() end)
coroutine.resume(suspended)
print(coroutine.close(suspended))

local ordered = setmetatable({}, { __lt = function() return true end })
print(pcall(function() return ordered <= ordered end))
print(pcall(load(string.dump(function() return #nil end, true))))
