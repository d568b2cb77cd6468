-- Coroutines as generators, as a pipeline, and as many short tasks under a scheduler.
local wrap, yield = coroutine.wrap, coroutine.yield

---@alias Branch { left: Branch?, value: integer, right: Branch? }

---@param depth integer
---@return Branch?
local function tree(depth)
  if depth > 0 then return { left = tree(depth - 1), value = depth, right = tree(depth - 1) } end
end

---@param node Branch?
local function walk(node)
  if node then
    walk(node.left)
    yield(node.value)
    walk(node.right)
  end
end

---@param source fun(): integer?
---@return fun(): integer?
local function running_sum(source)
  return wrap(function()
    local sum = 0
    for value in source do
      sum = (sum + value) % 1000
      yield(sum)
    end
  end)
end

local total, root = 0, tree(13)
for _ = 1, 100 do
  for value in running_sum(running_sum(wrap(function() walk(root) end))) do total = total + value end
end

---@param steps integer
local function task(steps)
  for step = 1, steps do total = total + yield(step) end
end

for _ = 1, 150 do
  local ready = {}
  for i = 1, 1000 do ready[i] = coroutine.create(task) end
  while #ready > 0 do
    local waiting = {}
    for i, thread in ipairs(ready) do
      coroutine.resume(thread, i % 20)
      if coroutine.status(thread) == "suspended" then waiting[#waiting + 1] = thread end
    end
    ready = waiting
  end
end
print(total)
