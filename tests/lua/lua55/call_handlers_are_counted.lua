-- A frame knows how many of its arguments `__call` has added, and there may be no more than 15.

local function chain(length, handler)
  for _ = 1, length do handler = setmetatable({}, { __call = handler }) end
  return handler
end
local function added() return debug.getinfo(1, "t").extraargs end
local function by_tail_call() return added() end
local once, twice, onward = chain(1, added), chain(2, added), chain(1, by_tail_call)
local function callers_line() return debug.getinfo(2, "l").currentline, debug.getinfo(3, "S").what end
local located = chain(1, callers_line)
local function locate() local line, what = located() return line, what end

for _ = 1, 3000 do
  assert(once() == 1 and twice() == 2 and onward() == 1 and added() == 0)
  local line, what = locate()
  assert(line == 12 and what == "main")
end
print(pcall(chain(15, added)))
print(pcall(chain(16, added)))
print(pcall(chain(1, math.abs)))
print(pcall(function() local object = chain(1, rawset) return (object(1)) end))
print(coroutine.wrap(function() return chain(1, function(_, x) return coroutine.yield(x) end)("yielded") end)())

local countdown
countdown = chain(1, function(_, n) if n == 0 then return "tail calls stay proper" end return countdown(n - 1) end)
print(countdown(300000))
local deep
deep = chain(1, function(_, n) return n == 0 and 0 or 1 + deep(n - 1) end)
print(deep(1000))
