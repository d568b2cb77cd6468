-- A file written in small pieces, and read by lines, by numbers and by bytes.
local size = tonumber(arg[1]) or 1

local file, sum = assert(io.tmpfile()), 0
for line = 1, 150000 * size do file:write(line, " ", line % 97, "\n") end
file:seek("set")
for line in file:lines() do sum = sum + #line end
file:seek("set")
for first, second in file:lines("n", "n") do sum = sum + first - second end
file:seek("set")
for _ = 1, 500000 * size do sum = sum + file:read(1):byte() end
print(sum)
