-- Compiled code counts instructions for a count hook, which must fire just where it does in the interpreter.
local function watch(name, work)
  local report = { name }
  for _, count in ipairs { 37, 101, 997 } do
    local events, trail = 0, 0
    local function hook()
      local frame = debug.getinfo(2, "l")
      events, trail = events + 1, (trail * 31 + frame.currentline) % 1000003
    end
    local function hooked(thread) debug.sethook(thread, hook, "", count) return thread end
    debug.sethook(hook, "", count)
    work(hooked)
    debug.sethook()
    report[#report + 1] = events .. ":" .. trail
  end
  print(table.concat(report, " "))
end

local ROUNDS = 4000

watch("branches", function()
  local sum, flag = 0, false
  for i = 1, ROUNDS do
    if i % 3 == 0 then
      sum = sum + i
    elseif i % 5 == 0 and sum > 9 or flag then
      sum = sum // 2
    end
    flag = i & 7 == 1
    local record = { i, i + 1, name = flag and "odd" or nil }
    while record[1] > i - 3 do
      record[1] = record[1] - 1
    end
    for _ = 1, i % 3 - 1 do
      goto skip
    end
    sum = sum + #record
    ::skip::
  end
end)

watch("calls", function()
  local function fib(n)
    if n < 2 then return n end
    return fib(n - 1)
      + fib(n - 2)
  end
  local function count(...)
    return select("#", ...)
  end
  local function forward(...)
    return count(1, ...)
  end
  local function fails(i)
    if i % 50 == 0 then error("no") end
    return i
  end
  local function guarded(i)
    return pcall(fails, i)
  end
  for i = 1, ROUNDS do
    forward(fib(i % 5), i)
    guarded(i)
    string.gsub("ab", ".", count)
  end
end)

watch("iterators", function()
  local list, sum = { 1, 2, 3 }, 0
  local function upto(last, i)
    if i < last then return i + 1 end
  end
  for i = 1, ROUNDS do
    for _, value in ipairs(list) do
      sum = sum + value
    end
    for key in pairs(list) do
      if key == i % 4 then break end
    end
    for value in upto, i % 3, 0 do
      sum = sum + value
    end
    for word in ("a b"):gmatch("%a") do
      sum = sum + #word
    end
  end
end)

--- `pause` is called in every metamethod and iterator.
local function use_handlers(pause)
  local Meta = {}
  local function new(value) return setmetatable({ value = value }, Meta) end
  function Meta.__add(left) pause() return left end
  function Meta.__lt(left, right) pause() return left.value < right.value end
  function Meta.__eq(left, right) pause() return left.value == right.value end
  function Meta.__concat() pause() return "" end
  function Meta.__index(_, key) pause() return key end
  function Meta.__close() pause() end
  local function upto(last, i)
    pause()
    if i < last then return i + 1 end
  end
  local mixed, one = { 1, new(2), "3" }, new(1)
  for i = 1, ROUNDS do
    local other = new(i % 3)
    local _ = mixed[i % 3 + 1] + 1
    if other < one then
      _ = other.absent
    elseif other ~= one then
      _ = "a" .. other .. one
    end
    for _ in upto, 2, 0 do
      _ = i
    end
    if i % 8 == 0 then
      local _ <close> = other
    end
  end
end

watch("handlers", function() use_handlers(function() end) end)

watch("yields", function(hooked)
  local turn = 0
  local function pause()
    turn = turn + 1
    if turn % 7 == 0 then
      return coroutine.yield()
    elseif turn % 23 == 0 then
      return pcall(error)
    end
  end
  local thread = hooked(coroutine.create(use_handlers))
  repeat
    assert(coroutine.resume(thread, pause))
  until coroutine.status(thread) == "dead"
end)

-- A hook that raises an error ends a loop that would never end, in the same iteration.
local iterations = 0
print(pcall(function()
  debug.sethook(function() debug.sethook() error("out of time", 0) end, "", 1000000)
  while true do iterations = iterations + 1 end
end))
print(iterations)
