-- Errors with positions, tables as errors, and faults of the program, all caught.
local size = tonumber(arg[1]) or 1

---@param kind integer
---@param missing table?
---@return any
local function fail(kind, missing)
  if kind == 0 then error("bad input") end
  if kind == 1 then error({ code = kind }) end
  ---@cast missing table
  return missing.field
end

local failures = 0
for attempt = 1, 500000 * size do
  if not pcall(fail, attempt % 3) then failures = failures + 1 end
end
print(failures)
