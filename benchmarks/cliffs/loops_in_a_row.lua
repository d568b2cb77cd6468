-- One long generated function, with hundreds of loops that each get hot.
local scale = tonumber(arg and arg[1]) or 1

local lines = { "local weights, sum = { 3, 1, 4, 1, 5, 9, 2, 6 }, 0" }
for index = 1, 200 * scale do
  lines[#lines + 1] = ("for i = 1, 6000 do sum = sum + weights[i %% 8 + 1] * %d end"):format(index % 7)
end
local source = table.concat(lines, "\n") .. " return sum"

local checksum = 0
for _ = 1, 8 do checksum = checksum + assert(load(source))() end
print(checksum)
