-- Looking into a suspended frame is safe when the function that it replaced by a tail call has been collected.
local function wait(stop)
  if stop then coroutine.yield() end
  return 1
end
local function suspend(outer)
  coroutine.wrap(outer)(true)
  coroutine.wrap(outer)(true)
  for _ = 1, 2500 do coroutine.wrap(outer)(false) end
  local thread = coroutine.create(outer)
  coroutine.resume(thread, true)
  return thread
end
local threads, zeros = {}, {}
for i = 1, 8 do threads[i] = suspend(load("local wait = ... return function(stop) return wait(stop) end")(wait)) end
collectgarbage()
collectgarbage()
for size = 160, 480, 8 do
  for _ = 1, 100 do zeros[#zeros + 1] = ("\0"):rep(size) end
end
for _, thread in ipairs(threads) do assert(debug.getlocal(thread, 1, 1) == "stop") end
for _, text in ipairs(zeros) do assert(not text:find("[^\0]")) end
