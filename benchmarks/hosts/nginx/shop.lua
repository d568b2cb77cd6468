-- A handler that finds a route, validates the query against a schema, and renders a page of products.
local products = {}
for id = 1, 400 do
  products[id] = {
    id = id,
    name = ("Tool <%d> & parts"):format(id),
    category = ({ "garden", "kitchen", "office", "workshop" })[id % 4 + 1],
    cents = id * 37 % 9000 + 100,
    tags = { "new", id % 2 == 0 and "sale" or "stock" },
  }
end

local schema = {
  limit = { kind = "integer", least = 1, most = 100, default = 20 },
  below = { kind = "integer", least = 0, most = 100000, default = 100000 },
  order = { kind = "choice", choices = { id = true, cents = true }, default = "id" },
  user = { kind = "text", pattern = "^[%w.]+@[%w.]+$" },
}

local checks = {
  integer = function(rule, text)
    local number = tonumber(text)
    return number and number % 1 == 0 and number >= rule.least and number <= rule.most and number
  end,
  choice = function(rule, text) return rule.choices[text] and text end,
  text = function(rule, text) return #text <= 100 and text:match(rule.pattern) end,
}

---@param arguments table<string, any>
---@return table? query
---@return string? problem
local function validate(arguments)
  local query = {}
  for name, rule in pairs(schema) do
    local text = arguments[name]
    query[name] = text == nil and rule.default or type(text) == "string" and checks[rule.kind](rule, text)
    if not query[name] then return nil, "bad " .. name end
  end
  return query
end

local entities = { ["<"] = "&lt;", [">"] = "&gt;", ["&"] = "&amp;", ['"'] = "&quot;" }

--- Compiles a template with `{{name}}` for a field, which is escaped.
---@param template string
---@return fun(out: string[], fields: table)
local function compile(template)
  local parts = {}
  for text, name in (template .. "{{}}"):gmatch("(.-){{(%w*)}}") do parts[#parts + 1] = { text = text, name = name } end
  return function(out, fields)
    for _, part in ipairs(parts) do
      out[#out + 1] = part.text
      if part.name ~= "" then out[#out + 1] = tostring(fields[part.name]):gsub('[<>&"]', entities) end
    end
  end
end

local heading = compile("<html><h1>{{category}} for {{user}}</h1><table>\n")
local row = compile('<tr><td><a href="/shop/products/{{id}}">{{name}}</a><td>{{price}}<td>{{tags}}</tr>\n')

---@param path table<string, string>
---@param query table
---@return string
local function list_products(path, query)
  local found, out = {}, {}
  for _, product in ipairs(products) do
    if product.category == path.category and product.cents < query.below then found[#found + 1] = product end
  end
  table.sort(found, function(left, right) return left[query.order] < right[query.order] end)
  heading(out, { category = path.category, user = query.user })
  for nth = 1, math.min(query.limit, #found) do
    local product = found[nth]
    local price = ("%.2f"):format(product.cents / 100)
    row(out, { id = product.id, name = product.name, price = price, tags = table.concat(product.tags, " ") })
  end
  return table.concat(out) .. "</table></html>"
end

local root = { children = {} }
for _, route in ipairs { "/shop/:category", "/shop/:category/products", "/shop/brands/:brand/:category/products" } do
  local node = root
  for segment in route:gmatch("[^/]+") do
    local name = segment:match("^:(.*)")
    local key = name and ":" or segment
    node.children[key] = node.children[key] or { children = {}, name = name }
    node = node.children[key]
  end
  node.handler = list_products
end

return function()
  local node, path = root, {}
  for segment in ngx.var.uri:gmatch("[^/]+") do
    node = node.children[segment] or node.children[":"]
    if not node then return ngx.exit(404) end
    if node.name then path[node.name] = segment end
  end
  local query, problem = validate(ngx.req.get_uri_args())
  if not node.handler then return ngx.exit(404) end
  ngx.status = query and 200 or 400
  ngx.header["Content-Type"] = "text/html"
  ngx.print(problem or node.handler(path, query))
end
