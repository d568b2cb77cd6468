-- Debian's modules for Lua 5.1, which use environments, buffers, references and the `io` library's handles.
local lpeg, cjson, lfs, socket = require "lpeg", require "cjson", require "lfs", require "socket"

local number, sum = lpeg.R "09" ^ 1 / tonumber, 0
local list = lpeg.Ct(number * ("," * number) ^ 0)
for i = 1, 5000 do sum = sum + list:match(i .. ",7")[1] end
print(sum, #lpeg.Cs((lpeg.P "a" / "bc" + 1) ^ 0):match(("ax"):rep(9000)), pcall(lpeg.P, { lpeg.V(1) }))

print(cjson.encode(cjson.decode '[1, 2.5, 1e100, 9007199254740993, null, {"a": "b"}]'), pcall(cjson.encode, print))

local file = io.tmpfile()
print(lfs.lock(file, "w"), file:close(), pcall(lfs.unlock, file))
print(lfs.attributes("/", "mode"))

local server = assert(socket.bind("127.0.0.1", 0))
local client = assert(socket.connect("127.0.0.1", (select(2, server:getsockname()))))
local peer = assert(server:accept())
client:send(("x"):rep(20000) .. "\n")
print(#peer:receive(), socket.protect(function() socket.try(nil, "tried") end)())
