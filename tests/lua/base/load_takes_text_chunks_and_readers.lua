local show = require("show").show
local function reader(...)
  local pieces = { ... }
  return function() return table.remove(pieces, 1) end
end
show(load(reader("return ", 4, "2", "", "ignored")))
show(load, reader("return", {}))
show(load, function() error("broken") end)
show(load("return x", "=chunk", "t", { x = 5 }))
show(load("return x", "=chunk", "t", nil))
show(load, "return 1", "=chunk", "b")
show(load, "x = = 1", "@file.lua")
local chunk = string.dump(function(a) return a + 1 end)
show(load(chunk), 1)
show(load, chunk, "=chunk", "t")
show(load, chunk:sub(1, -9), "=chunk")

local name = os.tmpname()
for _, contents in ipairs { "\239\187\191#!/bin/lua\r\nreturn debug.getinfo(1).currentline, '\255'\r\n", "#only", "" } do
  assert(assert(io.open(name, "wb")):write(contents)):close()
  show(dofile, name)
end
assert(io.open(name, "wb")):write("#!lua\n", chunk):close()
show(loadfile(name), 9)
os.remove(name)
show(loadfile, "no such file")
show(loadfile, ".")
