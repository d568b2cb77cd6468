-- A tree of small tables with a byte for each key.
local size = tonumber(arg[1]) or 1

local root, nodes, state = {}, 0, 7
for _ = 1, 60000 * size do
  local node = root
  for _ = 1, 8 do
    state = (state * 1103515245 + 12345) % 2147483648
    local letter = 97 + (state >> 10) % 26
    if not node[letter] then node[letter], nodes = {}, nodes + 1 end
    node = node[letter]
  end
  node.is_word = true
end
print(nodes)
