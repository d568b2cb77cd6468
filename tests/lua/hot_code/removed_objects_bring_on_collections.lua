-- A loop that makes garbage sees a collection, whatever it makes and however seldom that escapes.
local makers = { "{ i }", "{ x = i, inner = {} }", "function() return i end", "setmetatable({}, class)", "make(i)" }
local uses = {
  "",
  "if i <= 3 then kept[i] = object end",
  "if i == 0 or i == 2 then kept[1] = tostring(object) end",
  "if i < 3 then for j = 1, 2 do kept[j] = object end end",
  "if i < 3 then last = object end",
}
local template = [[
  local class, kept, last, i = {}, {}, nil, 0
  local function make(n) return { n } end
  local is_finalized = false
  local function drop() setmetatable({}, { __gc = function() is_finalized = true end }) end
  -- A collection may come before the loop is hot, so one round goes on until it is.
  for round = 1, 4 do
    local least = round == 3 and 5000 or 0
    is_finalized, i = false, 0
    drop()
    while (not is_finalized or i < least) and i < 5e7 do
      i = i + 1
      local object = %s
      %s
    end
    assert(is_finalized)
  end
]]
for _, maker in ipairs(makers) do
  for _, use in ipairs(uses) do assert(load(template:format(maker, use), "=" .. maker .. " " .. use))() end
end
