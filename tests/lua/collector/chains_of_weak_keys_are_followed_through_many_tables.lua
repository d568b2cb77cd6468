-- Each key of a chain is alive only as the value of the one before, in whichever of many tables that entry lies.
local function build(tables, length)
  local keys = {}
  for index = 1, length + 1 do keys[index] = index % 2 == 0 and {} or function() return index end end
  for step = 0, length - 1 do
    local index = step * 769 % length + 1
    tables[index % #tables + 1][keys[index]] = keys[index + 1]
  end
  return { keys[1] }
end

local function count(tables)
  local entries = 0
  for _, links in ipairs(tables) do
    for _ in pairs(links) do entries = entries + 1 end
  end
  return entries
end

for _, how_many in ipairs { 1, 5, 60 } do
  local tables = {}
  for index = 1, how_many do tables[index] = setmetatable({}, { __mode = "k" }) end
  local first = build(tables, 1000)
  collectgarbage()
  assert(count(tables) == 1000)
  first[1] = nil
  collectgarbage()
  assert(count(tables) == 0)
end
