-- MoonScript, compiling itself. leafo/moonscript 0.5.0, in $APPLICATIONS/moonscript. Debian: lua-lpeg.
local setup = dofile("support/setup.lua")
setup.enter("moonscript", ".")
local to_lua, length = require("moonscript.base").to_lua, 0
for _, name in ipairs(setup.list("moonscript/*.moon moonscript/*/*.moon")) do
  length = length + #assert(to_lua(setup.read(name)))
end
print(length)
