-- A tree walked by generators that each pass on what those below them yield.
local size = tonumber(arg[1]) or 1

---@param depth integer
---@return fun(): integer?
local function leaves(depth)
  return coroutine.wrap(function()
    if depth == 0 then
      coroutine.yield(1)
      return
    end
    for _ = 1, 2 do
      for leaf in leaves(depth - 1) do coroutine.yield(leaf) end
    end
  end)
end

local sum = 0
for _ = 1, 8 * size do
  for leaf in leaves(12) do sum = sum + leaf end
end
print(sum)
