-- Nelua, compiling its tests to C. edubart/nelua-lang, in $APPLICATIONS/nelua-lang with its C modules. Not for LuaJIT.
local setup = dofile("support/setup.lua")
if _VERSION == "Lua 5.1" then os.exit(setup.SKIPPED) end
setup.enter("nelua-lang", "lualib")
local output = os.tmpname()
print(require("nelua.runner").run({ "--code", "--no-cache", "--output", output .. ".c", "tests/all_test.nelua" }))
os.remove(output .. ".c")
os.remove(output)
