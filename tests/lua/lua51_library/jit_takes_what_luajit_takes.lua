local show = require("show").show
local function flags() return table.concat({ select(2, jit.status()) }, " "):match "%f[%l].*" end

print(jit.version:match "^LuaJIT 2%.1%.%d+$" ~= nil, jit.version_num, jit.os, jit.security "prng")
jit.off()
jit.on(show, true)
jit.off(true)
jit.flush()
print((jit.status()))
show(jit.off, print)
show(jit.attach, print)
jit.opt.start(2, "-cse", "nofold", "+sink", "hotloop=10")
print(flags())
show(jit.opt.start, "hotloop=x")
jit.opt.start()
print(flags())
jit.prngstate { 1, 2 }
print(unpack(jit.prngstate(3)))
show(jit.prngstate, -1)

local util = require "jit.util"
local function sample(first, ...) return show, first, ... end
local info = util.funcinfo(sample)
print(info.linedefined, info.params, info.isvararg, info.upvalues, info.children, info.loc, util.funcuvname(sample, 0))
print(util.funcinfo(string.rep).ffid, select("#", util.traceinfo(1)))

local dumpstack = require("jit.profile").dumpstack
local function inner(...) return (dumpstack(...)) end
local function outer(...) return (inner(...)) end
print(outer("lZ;", 3), outer("F<", -3), outer(coroutine.create(print), "l", 1))
