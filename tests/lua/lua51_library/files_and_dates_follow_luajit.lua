local show = require("show").show
local name = os.tmpname()

local file = io.open(name, "wt")
show(file.write, file, "12 0x1F nan rest\n", 0.5, "joined\nlast")
show(io.close, file)
show(file.read, file)
file = io.open(name)
show(file.read, file, "*n", "n", "*n", "*n", "*l")
show(file.read, file, "*L", "*l", 0, "*a", "*a", 0)
show(file.read, file, true)
show(file.seek, file, "set", 2 ^ 33)
print(getmetatable(file).__index == getmetatable(file), getmetatable(file).__name)
file:close()

print(select("#", io.lines(name)))
local step = io.lines(name)
for _ = 1, 5 do show(step) end
show(io.lines, "/nonexistent")
show(io.input, {})
io.input(name):close()
show(io.read)
os.remove(name)

show(function() return io.popen("exit 3"):close() end)
show(os.execute, "exit 3")
show(os.execute)
show(os.rename, "/nonexistent", "/other")
show(os.date, "!%Y %-d %Q %", 2 ^ 33 + 0.5)
show(os.date, "!%Y", 2 ^ 60)
show(os.difftime, 2 ^ 40 + 0.5)
show(os.time, { year = 2000, month = 1 })
local date = { year = 2000, month = 14, day = 1.5, hour = "x" }
print(os.date("%Y-%m-%d %H", os.time(date)), date.month)
