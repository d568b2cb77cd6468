-- Loads and drops many small modules, and calls one function of each.
local scale = tonumber(arg and arg[1]) or 1

local source = [[
  local module = {}
  function module.add(left, right) return left + right + %d end
  function module.each(list, visit) for _, item in ipairs(list) do visit(item) end end
  function module.next(number) return module.add(number, 1) end
  return module]]

local checksum = 0
for i = 1, 15000 * scale do checksum = checksum + assert(load(source:format(i)))().next(i % 7) end
print(checksum)
