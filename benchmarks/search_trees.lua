-- Allocation and pointer chasing: a persistent balanced tree, copied along the path of each insertion.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@alias Tree { left: Tree?, key: integer, right: Tree?, height: integer }

---@param tree Tree?
---@return integer
local function height(tree) return tree and tree.height or 0 end

---@param left Tree?
---@param key integer
---@param right Tree?
---@return Tree
local function node(left, key, right)
  return { left = left, key = key, right = right, height = math.max(height(left), height(right)) + 1 }
end

---@param left Tree?
---@param key integer
---@param right Tree?
---@return Tree
local function balanced(left, key, right)
  if height(left) > height(right) + 1 then
    ---@cast left -nil
    local inner = left.right
    if height(left.left) >= height(inner) then return node(left.left, left.key, node(inner, key, right)) end
    ---@cast inner -nil
    return node(node(left.left, left.key, inner.left), inner.key, node(inner.right, key, right))
  elseif height(right) > height(left) + 1 then
    ---@cast right -nil
    local inner = right.left
    if height(right.right) >= height(inner) then return node(node(left, key, inner), right.key, right.right) end
    ---@cast inner -nil
    return node(node(left, key, inner.left), inner.key, node(inner.right, right.key, right.right))
  end
  return node(left, key, right)
end

---@param tree Tree?
---@param key integer
---@return Tree
local function insert(tree, key)
  if not tree then return node(nil, key, nil) end
  if key < tree.key then return balanced(insert(tree.left, key), tree.key, tree.right) end
  if key > tree.key then return balanced(tree.left, tree.key, insert(tree.right, key)) end
  return tree
end

---@param tree Tree?
---@param key integer
---@return boolean
local function contains(tree, key)
  while tree and tree.key ~= key do
    if key < tree.key then tree = tree.left else tree = tree.right end
  end
  return tree ~= nil
end

local total = 0
for _ = 1, 15 do
  local tree
  for _ = 1, 10000 do
    tree = insert(tree, random(50000))
    if contains(tree, random(50000)) then total = total + 1 end
  end
  total = total + height(tree)
end
print(total)
