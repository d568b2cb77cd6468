-- LuaUnit, running its own tests. Debian: lua-unit.
dofile("support/setup.lua")
local luaunit = require("luaunit")
dofile("/usr/share/doc/lua-unit/examples/test_luaunit.lua")
local runner = luaunit.LuaUnit.new()
runner:runSuite("--output", "nil")
print(runner.result.runCount > 100)
