-- A hook that fails at every event would otherwise fail in the message handler too.
for _, mask in ipairs({ "c", "r", "l" }) do
  print(mask, xpcall(function()
    debug.sethook(function() error("stop", 0) end, mask)
    type(1)
  end, function(problem)
    debug.sethook()
    return "handled " .. problem
  end))
end

-- A time limit that keeps firing, so that the script's own `pcall` cannot swallow it.
local function stop()
  debug.sethook(stop, "l")
  error("timeout", 0)
end
print(coroutine.resume(coroutine.create(function()
  return xpcall(function()
    debug.sethook(stop, "", 1000)
    while true do pcall(type, 1) end
  end, function(problem)
    debug.sethook()
    return "handled " .. problem
  end)
end)))

local function fail_at(wanted, lines)
  return function(_, line)
    lines[#lines + 1] = line
    if line == wanted then error("stop", 0) end
  end
end

-- An error caught inside the handler does not bring hooks back. They are back for `__close` methods.
local lines = {}
xpcall(function()
  local _ <close> = setmetatable({}, { __close = function()
    lines[#lines + 1] = "closing"
  end })
  debug.sethook(fail_at(41, lines), "l")
  return 1
end, function()
  pcall(error)
  lines[#lines + 1] = "handling"
end)
debug.sethook()
print(table.concat(lines, " "))

-- Nothing catches the error that ends a coroutine.
lines = {}
local thread = coroutine.create(function()
  local _ <close> = setmetatable({}, { __close = function()
    lines[#lines + 1] = "closing"
  end })
  return 1
end)
debug.sethook(thread, fail_at(55, lines), "l")
print(coroutine.resume(thread))
print(coroutine.close(thread))
print(table.concat(lines, " "))

-- A failed call hook leaves no arguments for a later hook to find.
pcall(function()
  debug.sethook(function() debug.sethook() error() end, "c")
  type(1)
end)
debug.sethook(function() debug.sethook() print(debug.getinfo(2, "r").ntransfer) end, "l")
type(1)
