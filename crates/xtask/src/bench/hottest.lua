local hottest
---@type table<string, { file: string, count: integer, lines: table<integer, integer> }>
local functions = {}

-- Writes the hottest function's file, then its lines from the hottest down.
local function report()
  local lines = {}
  for line in pairs(hottest.lines) do lines[#lines + 1] = line end
  table.sort(lines, function(a, b) return hottest.lines[a] > hottest.lines[b] end)
  io.stderr:write(hottest.file, "\n", table.concat(lines, "\n"), "\n")
end

-- The interval is a prime, so that it does not keep step with a loop.
debug.sethook(function()
  local info = debug.getinfo(2, "Sl")
  local key = info.source .. ":" .. info.linedefined
  local own = functions[key] or { file = info.source:sub(2), count = 0, lines = {} }
  functions[key], own.count, own.lines[info.currentline] = own, own.count + 1, (own.lines[info.currentline] or 0) + 1
  if not hottest or own.count > hottest.count then hottest = own end
end, "", 10007)

debug.getregistry().hottest = setmetatable({}, { __gc = report })
