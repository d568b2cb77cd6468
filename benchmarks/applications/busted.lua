-- busted and luassert, running the specification in support/. Debian: lua-busted.
dofile("support/setup.lua")
rawset(_G, "arg", { [0] = "busted", "--output=TAP", "support/inventory_spec.lua" })
require("busted.runner")({ standalone = false })
