-- A table with weak values keeps its keys, even one that is cleared and set again in the middle of a collection.
collectgarbage("incremental")
collectgarbage("stop")
local function last(node)
  while node.next do node = node.next end
  return node
end
local function chain()
  local head = { key = {} }
  for _ = 1, 3000 do head = { next = head } end
  return head
end
local function put(t, head, value) t[last(head).key] = value end
local function drop(head) last(head).key = nil end
for steps = 1, 24, 4 do
  local head = chain()
  local t = setmetatable({}, { __mode = "v" })
  collectgarbage()
  put(t, head, 1)
  put(t, head, nil)
  for _ = 1, steps do collectgarbage("step") end
  put(t, head, 1)
  drop(head)
  collectgarbage()
  assert(next(t), steps)
end

-- Where keys are weak too, a string goes in the same collection as its value, and stays with one that stays.
local both, value = setmetatable({}, { __mode = "kv" }), {}
local function fill() both[("dead"):rep(100000)], both[("live"):rep(20)] = {}, value end
collectgarbage()
local before = collectgarbage("count")
fill()
collectgarbage()
assert(collectgarbage("count") < before + 200 and next(both) == ("live"):rep(20) and both[next(both)] == value)
