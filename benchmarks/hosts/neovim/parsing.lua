-- An outline: after each edit, a buffer of 6,000 lines of settings is tokenized and parsed, and its sections are marked.
local api, lines = vim.api, {}
for nth = 1, 1000 do
  vim.list_extend(lines, {
    ("server_%d { # number %d"):format(nth, nth),
    ('  name = "host-%d.example", port = %d'):format(nth, 8000 + nth),
    ("  limits { requests = %d, burst = %.2f }"):format(nth * 3, nth / 7),
    '  tags = ["edge", "cache", [1, 2, 3]]',
    "  enabled = " .. tostring(nth % 3 == 0),
    "}",
  })
end
api.nvim_buf_set_lines(0, 0, -1, true, lines)

---@alias Token { kind: string, text: string, row: integer }

---@param line string
---@param row integer
---@param tokens Token[]
local function tokenize(line, row, tokens)
  local at = 1
  while at <= #line do
    local first = line:sub(at, at)
    local kind, text = first, first
    if first == "#" then
      return
    elseif first == '"' then
      kind, text = "string", line:match('^"[^"]*"', at)
    elseif first:find("%d") then
      kind, text = "number", line:match("^[%d.]+", at)
    elseif first:find("[%a_]") then
      kind, text = "name", line:match("^[%w_]+", at)
    end
    if kind ~= " " and kind ~= "," then tokens[#tokens + 1] = { kind = kind, text = text, row = row } end
    at = at + #text
  end
end

local Parser = {}
Parser.__index = Parser

---@return Token
function Parser:take()
  self.at = self.at + 1
  return self.tokens[self.at - 1]
end

---@param kind string
---@return boolean
function Parser:accept(kind)
  return self.tokens[self.at].kind == kind and self:take() ~= nil
end

---@return any
function Parser:value()
  local token = self:take()
  if token.kind == "string" then return token.text:sub(2, -2) end
  if token.kind == "number" then return tonumber(token.text) end
  if token.kind == "name" then return token.text == "true" end
  local list = {}
  while not self:accept("]") do table.insert(list, self:value()) end
  return list
end

---@param closer string
---@return table[]
function Parser:entries(closer)
  local entries = {}
  while not self:accept(closer) do
    local name = self:take()
    if self:accept("{") then
      table.insert(entries, { name = name.text, row = name.row, children = self:entries("}") })
    elseif self:accept("=") then
      table.insert(entries, { name = name.text, row = name.row, value = self:value() })
    end
  end
  return entries
end

local namespace, count = api.nvim_create_namespace("outline"), 0
for edit = 1, 30 do
  api.nvim_buf_set_lines(0, edit * 6, edit * 6, true, { "added = " .. edit })
  local tokens = {}
  for row, line in ipairs(api.nvim_buf_get_lines(0, 0, -1, true)) do tokenize(line, row, tokens) end
  tokens[#tokens + 1] = { kind = "end", text = "", row = 0 }
  api.nvim_buf_clear_namespace(0, namespace, 0, -1)
  for _, entry in ipairs(setmetatable({ tokens = tokens, at = 1 }, Parser):entries("end")) do
    if entry.children and entry.row <= 200 then
      api.nvim_buf_set_extmark(0, namespace, entry.row - 1, 0, { virt_text = { { #entry.children .. " entries" } } })
    end
    count = count + entry.row
  end
end
return count
