-- Finds the shortest paths between all pairs of nodes.

local NODES, ROUNDS = 200, 15
local total = 0
for round = 1, ROUNDS do
  local distances = {}
  for i = 1, NODES do
    local row = {}
    for j = 1, NODES do row[j] = (i * 131 + j * 71 + round * i * j) % 997 + 1 end
    distances[i] = row
  end
  for k = 1, NODES do
    local via = distances[k]
    for i = 1, NODES do
      local row = distances[i]
      local first = row[k]
      for j = 1, NODES do
        local length = first + via[j]
        if length < row[j] then row[j] = length end
      end
    end
  end
  total = total + distances[3][NODES]
end
print(total)
