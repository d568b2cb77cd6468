local log = {}
local function leaf(x)
  return math.abs(x)
end
local function hook(event, line)
  local info = debug.getinfo(2, "nr")
  log[#log + 1] = ("%s %s %d"):format(event, line or info.name, line and 0 or info.ntransfer)
end
debug.sethook(hook, "crl")
for i = 1, 2 do
  leaf(i)
end
local installed, mask, count = debug.gethook()
debug.sethook()
print(table.concat(log, "\n"), installed == hook, mask, count, debug.gethook())

local ticks = 0
debug.sethook(function() ticks = ticks + 1 end, "", 100)
for _ = 1, 10000 do end
debug.sethook()
print(ticks)
