-- The constructor learns to leave room for four elements, which no program may notice.
local function new() return {} end
for _ = 1, 100 do
  local list = new()
  for index = 1, 4 do list[index] = index end
  assert(not pcall(next, new(), 1))
  for key in next, list do list[key] = nil end
  assert(next(list) == nil)
end
