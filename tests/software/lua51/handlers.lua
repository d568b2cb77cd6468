-- What nginx.conf serves, by path.
local handlers = {}

function handlers.sum()
  local sum = 0
  for i = 1, tonumber(ngx.req.get_uri_args().n) or 100 do sum = sum + i % 7 end
  ngx.ctx.sum = sum
  ngx.shared.counts:incr("sums", 1, 0)
  local words = ngx.re.gsub("a1 b22 c333", [[(\w)(\d+)]], function(match) return #match[2] .. match[1] end, "jo")
  ngx.say(sum, " ", words, " ", ngx.md5(words), " ", ngx.encode_base64(words))
end

local function fetch(n)
  local socket = ngx.socket.tcp()
  assert(socket:connect("127.0.0.1", ngx.var.server_port))
  assert(socket:send("GET /sum?n=" .. n .. " HTTP/1.0\r\n\r\n"))
  local header = assert(socket:receive "*a"):match "X%-Sum: (%d+)"
  socket:close()
  return header
end

function handlers.threads()
  local threads, done = {}, require("ngx.semaphore").new()
  for i = 1, 5 do threads[i] = ngx.thread.spawn(fetch, i * 1000) end
  for i = 1, 5 do ngx.say(select(2, ngx.thread.wait(threads[i]))) end
  ngx.timer.at(0.001, function() done:post(1) end)
  ngx.say("timer ", done:wait(10), " ", pcall(ngx.sleep, 0.001))
  for word in coroutine.wrap(function() ngx.sleep(0.001) coroutine.yield "slept" end) do ngx.say(word) end
  ngx.say(ngx.location.capture("/sum").body)
end

-- A worker may not read this folder.
local profile = assert(loadfile(package.searchpath("profiled", package.path)))

function handlers.profile()
  ngx.say(profile())
end

function handlers.count()
  ngx.say("sums ", ngx.shared.counts:get "sums")
  return ngx.exit(200)
end

return handlers
