-- Takes tracebacks of hot stacks, shallow and deep.
local scale = tonumber(arg and arg[1]) or 1

---@param depth integer
---@return string
local function descend(depth)
  if depth == 0 then return (debug.traceback("failed")) end
  return (descend(depth - 1))
end

local checksum = 0
for i = 1, 1500 * scale do
  if descend(i % 4 == 0 and 2000 or 5):find "^failed\nstack traceback:" then checksum = checksum + i % 3 end
end
print(checksum)
