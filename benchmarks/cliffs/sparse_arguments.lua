-- Argument lists with nil in them, packed, stored and spread again.
local size = tonumber(arg[1]) or 1

---@param ... any
---@return integer
local function count_given(...)
  local arguments, given = table.pack(...), 0
  for index = 1, arguments.n do
    if arguments[index] ~= nil then given = given + 1 end
  end
  return given
end

local sum = 0
for call = 1, 300000 * size do
  local saved = { call, nil, call % 2 == 0 or nil, "last" }
  sum = sum + count_given(table.unpack(saved, 1, 4))
end
print(sum)
