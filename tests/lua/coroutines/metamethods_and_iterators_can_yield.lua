local events = {}
for _, name in ipairs { "add", "concat", "index", "newindex", "lt", "le", "eq", "len", "unm", "call", "close" } do
  events["__" .. name] = function() return coroutine.yield(name) end
end
events.__pairs = function() coroutine.yield("pairs") return coroutine.yield, "step" end
local a, b = setmetatable({}, events), setmetatable({}, events)
local run = coroutine.wrap(function()
  do local _ <close> = a end
  a.key = 1
  for key in pairs(a) do print(key) break end
  print(a + 1, "x" .. a .. "y", a.key, a < b, a >= b, a ~= b, #a, -a, a())
end)
for answer = 1, math.huge do
  local event = run(answer)
  if not event then break end
  print(event)
end
