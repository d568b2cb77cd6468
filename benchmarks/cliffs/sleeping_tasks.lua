-- Many coroutines that each wait a few calls deep, and are woken in turn.
local size = tonumber(arg[1]) or 1

---@param depth integer
---@return integer
local function wait(depth)
  if depth == 0 then return coroutine.yield() end
  return wait(depth - 1) + 1
end

local tasks, sum = {}, 0
for id = 1, 20000 * size do
  tasks[id] = coroutine.wrap(function()
    while true do
      local woken = wait(id % 8)
      sum = sum + woken
    end
  end)
end
for round = 1, 15 do
  for _, task in ipairs(tasks) do task(round) end
end
print(sum)
