-- The first call of a very long function decodes it a stretch at a time. Nothing may show where the stretches meet.

local statements = {
  "t[#t + 1] = { id = N, name = 'n' .. N, f(N) }",
  "if N % 3 == 0 then sum = sum + 1 elseif N % 3 == 1 then sum = sum - 2 else t.last = N end",
  "for i = 1, N % 4 do t.i = i sum = sum + i end",
  "for _, v in ipairs { N, 2 } do sum = sum + f(v) end",
  "do local k = 0 ::again:: k = k + 1 t.k = k if k < N % 3 then goto again end sum = sum + k end",
  "do local v = N t.get = function() return v end end sum = sum + t.get()",
  "sum = sum + select('#', f(N), ...) + (N > sum and 1 or 2)",
}
local lines = { "local f, t, sum = ..., {}, 0" }
for n = 1, 7000 do lines[n + 1] = statements[n % #statements + 1]:gsub("N", n) end
local source = table.concat(lines, "\n") .. "\nreturn sum + #t"
local function fresh() return assert(load(source, "=long")) end
local function same(n) return n end

local long = fresh()
print(long(same), long(same), long(same))

-- A second call starts while the first is under way, from inside it or while it is suspended.
long = fresh()
local inner
print(long(function(n)
  if n == 3500 then inner = long(same) end
  return n
end), inner)

long = fresh()
local suspended = coroutine.wrap(long)
suspended(function(n)
  if n == 3500 then coroutine.yield() end
  return n
end)
collectgarbage()
print(long(same), suspended())

-- The first call is left part of the way.
long = fresh()
print(pcall(long, function(n) return n > 5000 and error("stopped", 2) or n end))
print(long(same))

local lines_seen = 0
long = fresh()
debug.sethook(function(_, line) lines_seen = lines_seen + line end, "l")
long(same)
debug.sethook()
print(lines_seen)
