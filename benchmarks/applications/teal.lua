-- Teal, checking and compiling its own type checker. teal-language/tl, in $APPLICATIONS/tl.
dofile("support/setup.lua").enter("tl", ".")
local teal = require("tl")
local result = assert(teal.check_file("teal/check/visitors.tl", assert(teal.new_env())))
print(#result.type_errors, #teal.generate(result.ast, "5.4"))
