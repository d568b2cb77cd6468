-- Lists that are not plain sequences: emptied and used as sets, appended to past a hole, and given fields.
local size = tonumber(arg[1]) or 1
local checksum = 0

local slots = {}
for id = 1, 100000 * size do slots[id] = id end
for id = 1, 100000 * size do slots[id] = nil end
for id = 2, 100000 * size do
  slots[id] = true
  slots[id] = nil
  checksum = checksum + #slots
end

for _ = 1, 20 * size do
  local list = {}
  for i = 1, 10 do list[i] = i end
  list[1] = nil
  for i = 1, 100000 do list[#list + 1] = i end
  checksum = checksum + #list
end

local nodes = {}
for i = 1, 500000 * size do
  local node = { i, i + 1 }
  nodes[i % 100 + 1] = node
  node.tag, node.position = "pair", i
  checksum = (checksum + #node + node.position) % 1000003
end

print(checksum + #nodes)
