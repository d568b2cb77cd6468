local module = require "module"

print(#module.alphabets(3000), module.alphabets(3000):sub(-12))
for _ = 1, 9999 do module.count() end
print(module.count())
local main, globals, loaded = module.registry()
print(main == coroutine.running(), globals == _G, loaded == package.loaded)
local function described(_, _, ...)
  return (module.caller())
end
print(described())
print(module.write_to(io.stdout, "through the stream: "))
local resume = coroutine.wrap(module.suspend)
print(resume "out", resume "in")
print(module.operate(17, 5))
print(module.host())
print(pcall(module.alphabets, {}))
