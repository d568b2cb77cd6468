-- Loads, runs and drops many tiny chunks of source, as an expression evaluator does.
local scale = tonumber(arg and arg[1]) or 1

local checksum = 0
for i = 1, 70000 * scale do
  checksum = (checksum + assert(load("local x = ... return x * 2 + " .. i))(i % 10)) % 1000003
end
print(checksum)
