-- A C loop that calls a Lua function with lua_pcall.
local native = require "native"

print(native.fold(function(total, n) return total + n % 7 end, 20000000, true))
