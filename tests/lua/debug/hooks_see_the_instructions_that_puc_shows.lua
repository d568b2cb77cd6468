local function record(mask, count, body)
  local events = {}
  local thread = coroutine.create(body)
  debug.sethook(thread, function(_, line) events[#events + 1] = line or "" end, mask, count)
  repeat assert(coroutine.resume(thread)) until coroutine.status(thread) == "dead"
  print(#events, table.concat(events, mask == "l" and " " or ""))
end

local function closer(action)
  return setmetatable({}, { __close = action })
end

for _, body in ipairs({
  function()
    for _ in (function(_, done)
      return not done or nil
    end) do
      local _ = 1
    end
  end,
  function()
    local n = 0
    repeat
      n = n + 1
    until n ==
      3
  end,
}) do
  record("l", 0, body)
end

-- A yield in a `__close` method makes the closing line start again.
record("l", 0, function()
  do
    local _ <close> = closer(coroutine.yield)
    local _ <close> = closer(type)
  end
  local _ <close> = closer(function() coroutine.yield() end)
  return nil
end)

-- Dividing by zero calls no metamethod, so the handler is not named after one.
print(xpcall(function(zero) return 1 // zero end, function() return debug.getinfo(1, "n").name end, 0))

-- A line event follows each count event.
record("l", 7, function()
  local n = 0
  for i = 1, 3 do
    n = n + i * i + i // 2 - i % 2
  end
end)

-- `<=` falls back on `__lt` with a single call.
local ordered = setmetatable({}, { __lt = function() return false end })
for _, mask in ipairs({ "c", "r" }) do
  record(mask, 0, function() return ordered <= ordered end)
end
