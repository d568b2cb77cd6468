local fails = require("fails")

local matches = string.gmatch(("a"):rep(300), ("a?"):rep(300))
for _ = 1, 3 do fails("pattern too complex", matches) end

assert(string.rep("", math.maxinteger) == "" and string.rep("", math.maxinteger, "") == "")
assert(not utf8.len("\xff" .. ("\x80"):rep(40), 1, -1, true))
