local depth
local countdown = setmetatable({}, {
  __index = function(self, left)
    depth = depth + 1
    return left == 0 and 0 or self[left - 1] + 1
  end,
})
local function dive(left)
  depth = 0
  local ok, result = pcall(function() return countdown[left] end)
  return ok, result, depth
end

local _, cold_message, cold_depth = dive(1000)
assert(cold_message:find("stack overflow"))
for _ = 1, 3000 do assert(select(2, dive(5)) == 5) end
local _, hot_message, hot_depth = dive(1000)
assert(hot_message == cold_message and hot_depth == cold_depth)
