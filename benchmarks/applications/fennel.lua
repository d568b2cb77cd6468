-- Fennel, compiling itself. bakpakin/Fennel, built in $APPLICATIONS/Fennel.
local setup = dofile("support/setup.lua")
setup.enter("Fennel", ".")
local fennel, lines = require("fennel"), 0
for _, name in ipairs({ "compiler", "friend", "parser", "repl", "specials", "utils", "view" }) do
  local source = setup.read("src/fennel/" .. name .. ".fnl")
  lines = lines + select(2, fennel.compileString(source, { allowedGlobals = false }):gsub("\n", ""))
end
print(lines)
