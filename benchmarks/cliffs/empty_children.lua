-- Nodes that each have an empty list or two, which few of them use.
local size = tonumber(arg[1]) or 1

local nodes, children = {}, 0
for id = 1, 400000 * size do
  local node = { children = {}, listeners = {} }
  nodes[id] = node
  if id % 50 == 0 then
    for child = 1, 30 do node.children[child] = nodes[id - child] end
  end
end
for _, node in ipairs(nodes) do children = children + #node.children + #node.listeners end
print(children)
