local uv = require "luv"

local server, client, replies = uv.new_tcp(), uv.new_tcp(), 0
assert(server:bind("127.0.0.1", 0))
server:listen(1, function()
  local peer = uv.new_tcp()
  server:accept(peer)
  server:close()
  peer:read_start(function(_, data) if data then peer:write(data) else peer:close() end end)
end)
client:connect("127.0.0.1", server:getsockname().port, function(problem)
  assert(not problem, problem)
  client:read_start(function()
    replies = replies + 1
    if replies < 2000 then client:write "." else client:close() end
  end)
  client:write "."
end)

local ticks = 0
coroutine.wrap(function()
  local thread, timer = coroutine.running(), uv.new_timer()
  for _ = 1, 20 do
    timer:start(1, 0, function() assert(coroutine.resume(thread)) end)
    coroutine.yield()
    ticks = ticks + 1
  end
  timer:close()
end)()

-- Each of these runs in a state of its own, on another thread.
local worked = 0
local work = uv.new_work(function(count)
  local sum = 0
  for i = 1, count do sum = sum + i % 10 end
  return sum
end, function(sum) worked = worked + sum end)
for i = 1, 4 do work:queue(10000 * i) end

coroutine.wrap(uv.run)()
print(replies, ticks, worked)
print(uv.fs_stat "/nonexistent")
