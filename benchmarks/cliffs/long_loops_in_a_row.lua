-- One long generated function, with a hundred loops that each run long enough to be compiled.
local scale = tonumber(arg and arg[1]) or 1

local lines = { "local weights, sum = { 3, 1, 4, 1, 5, 9, 2, 6 }, 0" }
for index = 1, 100 * scale do
  lines[#lines + 1] = ("for i = 1, 100000 do sum = sum + weights[i %% 8 + 1] * %d end"):format(index % 7)
end
print(assert(load(table.concat(lines, "\n") .. " return sum"))())
