-- The loops of `table.foreach` and `table.foreachi`. They are in Lua so that the function that they call may yield.
local next, rawget = ...

---@param subject table
---@param visit fun(key: any, value: any): any
---@return any ... The first result of `visit` that is not nil, or nothing.
local function over_keys(subject, visit)
  for key, value in next, subject do
    local answer = visit(key, value)
    if answer ~= nil then return answer end
  end
end

---@param list any[]
---@param visit fun(index: integer, value: any): any
---@return any ... The same.
local function over_indices(list, visit)
  for index = 1, #list do
    local answer = visit(index, rawget(list, index))
    if answer ~= nil then return answer end
  end
end

return over_keys, over_indices
