-- Tries a path against each of more patterns than are kept compiled.
local scale = tonumber(arg and arg[1]) or 1

local routes = {}
for i = 1, 20000 do routes[i] = "^/shop/" .. i .. "/(%a+)/([^/]+)/?$" end

local checksum = 0
for request = 1, 120 * scale do
  local path = "/shop/" .. request * 7919 % #routes + 1 .. "/orders/" .. request
  for _, route in ipairs(routes) do
    local _, number = path:match(route)
    if number then
      checksum = checksum + #number
      break
    end
  end
end
print(checksum)
