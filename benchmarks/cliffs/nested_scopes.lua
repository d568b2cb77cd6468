-- An interpreter's scopes, each of which inherits from the one around it.
local size = tonumber(arg[1]) or 1

local sum = 0
for round = 1, 20000 * size do
  local scope = { outermost = round }
  for depth = 1, 12 do
    scope.__index = scope
    scope = setmetatable({ depth = depth }, scope)
    sum = sum + scope.outermost + scope.depth
  end
end
print(sum)
