local util = require "jit.util"
local function sample() return "text", 0.5 end
jit.off()
for _ = 1, 3000 do sample() end
jit.on()
assert(jit.status() and util.traceinfo(1) == nil and util.funcbc(sample, 1) == nil)
assert(util.funck(sample, -1) == "text" and util.funck(sample, 0) == 0.5 and util.funck(sample, 1) == nil)

local listed
require("jit.bc").dump(sample, { write = function(_, text) listed = text end })
assert(listed:find '"text"')
assert(require("gibbous").version:find "^%d+%.%d+%.%d+")
