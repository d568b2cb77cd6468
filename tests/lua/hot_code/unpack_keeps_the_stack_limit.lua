-- `table.unpack` refuses a list that cannot fit in a stack, however few results are wanted.
local function first(list)
  local value = table.unpack(list)
  return value
end
for _ = 1, 5000 do first({ 1, 2 }) end
local huge = {}
for i = 1, 1000001 do huge[i] = i end
local ok, message = pcall(first, huge)
assert(not ok and message:find("too many results to unpack"))
