local socket, mime = require "socket", require "mime"

local server = assert(socket.bind("127.0.0.1", 0))
local _, port = server:getsockname()
local client = assert(socket.connect("127.0.0.1", port))
local peer = assert(server:accept())
client:setoption("tcp-nodelay", true)
peer:setoption("tcp-nodelay", true)
local echo = coroutine.wrap(function()
  while true do coroutine.yield(peer:send(peer:receive():upper() .. "\n")) end
end)
local bytes = 0
for i = 1, 2000 do
  assert(client:send("line " .. i .. "\n"))
  assert(socket.select({ peer }, nil, 10)[1] == peer and echo())
  bytes = bytes + #assert(client:receive():match "^LINE %d+$")
end
assert(peer:send(("x"):rep(30000)) and peer:close())
print(bytes, #client:receive "*a", client:receive())

local sender, receiver = socket.udp4(), socket.udp4()
assert(receiver:setsockname("127.0.0.1", 0) and sender:sendto("datagram", receiver:getsockname()))
print(receiver:receive(), (mime.b64 "gibbous"))
print(coroutine.wrap(socket.protect(function() coroutine.yield "yielded through protect" end))())
print(socket.protect(function() socket.try(nil, "tried") end)())
