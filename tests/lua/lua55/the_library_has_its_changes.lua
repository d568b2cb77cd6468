-- What the standard libraries have gained, lost and changed.

print(_VERSION, 0.1, 1 / 3, 2 ^ 53, 1e15, 1e100, 2 / 3 .. "", table.concat { 1e14, 0.1 + 0.2 })
io.write(1.0, " ", 1 / 3, "\n")
print(math.pow, math.log10, math.atan2, debug.setcstacklimit, math.frexp(8))
print(#table.create(10, 2), pcall(table.create, -1))
print(pcall(table.create, 0, 0x7fffffff))
print(utf8.offset("a€b", 2))
print(utf8.offset("a€b", 4))
print(select("#", pairs {}), debug.getregistry()[1], debug.getregistry()[3] == coroutine.running())
print(pcall(string.dump, print))
print(pcall(load, "", "", "B"))
print(string.packsize("c3000000000"), pcall(string.rep, "ab", math.maxinteger))
print(pcall(collectgarbage, "setpause"))
for _, name in ipairs { "minormul", "majorminor", "minormajor", "pause", "stepmul", "stepsize" } do
  local default = collectgarbage("param", name, 333)
  print(name, default, collectgarbage("param", name, default))
end
local full <close> = assert(io.open("/dev/full", "w"))
full:setvbuf("no")
print(full:write("", "abc"))
print((function() return debug.traceback("named by the caller", 0) end)():match("\n.-\n\t(.-)\n"))
