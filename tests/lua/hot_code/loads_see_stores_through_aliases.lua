-- A value that hot code has just loaded is loaded again after any store that may have reached it by another name.
local stores = {
  { "a.x", "b.x = 5", 5 }, { "a.x", "b[name] = 5", 5 }, { "a.x", "rawset(b, 'x', 5)", 5 }, { "a[name]", "b.x = 5", 5 },
  { "a.y", "b.y = 5", 5 }, { "a.x", "b[0.5] = 0 b.x = 5", 5 }, { "a.y", "setmetatable(b, class)", 7 },
  { "a[2]", "b[two] = 5", 5 }, { "a[two]", "b[2.0] = 5", 5 }, { "a[two]", "b[3] = 0 b[2] = 5", 5 },
  { "a[2]", "table.remove(b)", nil }, { "a[3]", "table.insert(b, 5)", 5 }, { "a[1]", "table.insert(b, 1, 5)", 5 },
  { "#a", "b[two + 1] = 5", 3 }, { "#a", "b[two] = nil", 1 }, { "#a", "table.insert(b, 5)", 3 },
  { "#a", "table.remove(b)", 1 }, { "#a", "setmetatable(b, class)", 7 },
}
local class = { __index = { y = 7 }, __len = function() return 7 end }
for _, store in ipairs(stores) do
  local probe = load(([[
    local class = ...
    return function(a, b, two, name)
      local before = %s
      %s
      return before, %s
    end]]):format(store[1], store[2], store[1]))(class)
  for i = 1, 2110 do
    local a = { 1, 2, x = 1 }
    local is_alias = i > 2100
    local before, after = probe(a, is_alias and a or { 1, 2, x = 1 }, 2, "x")
    if is_alias then assert(after == store[3], store[2]) else assert(after == before, store[2]) end
  end
end

-- A variable is one more thing with two names, and a loop must not keep its value from the last iteration.
local function counter()
  local count = 0
  return function() return count end, function() count = count + 1 end
end
local get, bump = counter()
for i = 1, 5000 do
  local before = get()
  bump()
  assert(before == i - 1 and get() == i)
end
