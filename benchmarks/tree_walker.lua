-- Megamorphic, branchy code like a linter's: build syntax trees, then simplify, evaluate and print them.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@alias Syntax { tag: string, value: integer?, name: string?, line: integer?, operator: string?, [integer]: Syntax }
---@alias Scope { name: string, value: integer, parent: Scope? }

---@param depth integer
---@return Syntax
local function build(depth)
  local choice = depth == 0 and random(2) or random(7) + 2
  if choice == 1 then return { tag = "Number", value = random(9) - 1 } end
  if choice == 2 then return { tag = "Name", name = "v" .. random(4), line = depth } end
  if choice == 3 then return { tag = "Negate", build(depth - 1) } end
  if choice == 4 then return { tag = "If", build(depth - 1), build(depth - 1), build(depth - 1) } end
  if choice == 5 then return { tag = "Let", name = "v" .. random(4), build(depth - 1), build(depth - 1) } end
  return { tag = "Binary", operator = ({ "+", "-", "*", "<" })[choice - 5], build(depth - 1), build(depth - 1) }
end

---@type table<string, fun(node: Syntax, scope: Scope?): integer>
local rules = {}
---@param node Syntax
---@param scope Scope?
---@return integer
local function evaluate(node, scope) return rules[node.tag](node, scope) end
function rules.Number(node) return node.value end
function rules.Negate(node, scope) return 1009 - evaluate(node[1], scope) end
function rules.If(node, scope) return evaluate(node[evaluate(node[1], scope) % 2 + 2], scope) end
function rules.Let(node, scope)
  return evaluate(node[2], { name = node.name, value = evaluate(node[1], scope), parent = scope })
end
function rules.Name(node, scope)
  while scope and scope.name ~= node.name do scope = scope.parent end
  return scope and scope.value or 1
end
function rules.Binary(node, scope)
  local left, right = evaluate(node[1], scope), evaluate(node[2], scope)
  if node.operator == "+" then return (left + right) % 1009 end
  if node.operator == "-" then return (left - right) % 1009 end
  if node.operator == "*" then return left * right % 1009 end
  return left < right and 1 or 0
end

---@param node Syntax
---@return Syntax
local function simplify(node)
  local copy, is_constant = {}, node.tag ~= "Name"
  for key, value in pairs(node) do
    if type(value) == "table" then
      value = simplify(value)
      is_constant = is_constant and value.tag == "Number"
    end
    copy[key] = value
  end
  return is_constant and { tag = "Number", value = evaluate(copy) } or copy
end

---@param node Syntax
---@param out (string|integer)[]
---@return (string|integer)[]
local function render(node, out)
  out[#out + 1] = node.operator or node.name or node.value or node.tag
  for _, child in ipairs(node) do render(child, out) end
  return out
end

local total = 0
for _ = 1, 900 do
  local tree = simplify(build(8))
  for value = 1, 10 do total = total + evaluate(tree, { name = "v1", value = value }) end
  total = total + #table.concat(render(tree, {}), " ")
end
print(total)
