-- Prints the count of instructions, the lines, and the line at which each Lua function returns.
local function record(name, body, ...)
  local function run(mask, count, describe, ...)
    local events, thread = {}, coroutine.create(body)
    debug.sethook(thread, function(_, line) events[#events + 1] = describe(line) end, mask, count)
    repeat assert(coroutine.resume(thread, ...)) until coroutine.status(thread) == "dead"
    return events
  end
  local counted = run("", 1, type, ...)
  local sparse = run("", 20, type, ...)
  local lines = run("l", 0, tostring, ...)
  local returns = run("r", 0, function() return debug.getinfo(3, "l").currentline end, ...)
  print(name, #counted, #sparse, table.concat(lines, " "), "|", table.concat(returns, " "))
end

for _, case in ipairs({
  { "plain", function() end },
  { "yield", function() coroutine.yield() end },
  { "error", function() pcall(error) end },
  { "error under a barrier", function() string.gsub("a", ".", function() pcall(error) end) end },
}) do
  local name, action = case[1], case[2]
  local function answer(_, done)
    action()
    return not done or nil
  end
  local function yes() return answer() or false end
  local meta = { __eq = yes, __lt = yes, __le = yes, __close = yes }
  local a, b = setmetatable({}, meta), setmetatable({}, meta)

  record(name .. ": tail call", function()
    action()
    return pcall(
      action,
      1)
  end)
  record(name .. ": later tail call", function()
    action()
    return type(
      1)
  end)
  record(name .. ": comparison", function(x, y)
    local n = 0
    if a ~= b then n = n + 1 end
    if a < b then n = n + 1 end
    if x > y then n = n + 1 end
    repeat
      n = n + 1
    until n > 3 or not (a <= b)
  end, "x", "y")
  record(name .. ": iterator", function()
    for _ in answer do
      local _ = 1
    end
    action()
    for _ in next, { 1 } do end
  end)
  record(name .. ": closing", function()
    do
      local _ <close> = a
    end
    local _ <close> = b
  end)
end

record("division by zero", function(zero)
  pcall(function() return 1 // zero end)
  pcall(function() return zero % 0 end)
  pcall(function() return zero // {} end)
end, 0)

-- A hook that is set on a suspended coroutine finds its calls interrupted.
local thread = coroutine.create(function()
  return coroutine.yield(
    1)
end)
coroutine.resume(thread)
debug.sethook(thread, print, "l")
coroutine.resume(thread)

debug.sethook(type, "c", -3)
print(select(2, debug.gethook()))
debug.sethook()
