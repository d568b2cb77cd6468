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
assert(require("jit.vmdef").ffnames[util.funcinfo(string.rep).ffid] == "string.rep")

local name = os.tmpname()
for tool, arguments in pairs { ["jit.v"] = { name }, ["jit.dump"] = { "tbi", name } } do
  os.remove(name)
  require(tool).on(unpack(arguments))
  require(tool).off()
  assert(io.lines(name)() == nil)
end
os.remove(name)
