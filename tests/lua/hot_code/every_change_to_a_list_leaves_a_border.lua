-- `#` and `rawlen` give a border after any mix of stores, list functions and constructors, dense or sparse.
local seed = 1
local function random(limit)
  seed = (seed * 1103515245 + 12345) & 0x7fffffff
  return (seed >> 8) % limit + 1
end
local function is_border(t, n) return (n == 0 or t[n] ~= nil) and t[n + 1] == nil end
local function pack(...) return { ... } end
local function maybe() return random(3) > 1 or nil end
local makers = {
  function() return {} end,
  function() return { maybe(), maybe(), maybe(), maybe() } end,
  function() return { [3] = maybe(), [4] = maybe(), name = true, maybe(), maybe() } end,
  function() return pack(maybe(), maybe(), maybe()) end,
  function() return table.pack(maybe(), maybe(), maybe()) end,
}
local function change(t, kind)
  local length = #t
  if kind == 1 then t[length + 1] = false
  elseif kind == 2 then t[length] = nil
  elseif kind == 3 then t[random(40)] = true
  elseif kind == 4 then t[random(length + 1)] = nil
  elseif kind == 5 then t[length + 2.0] = true
  elseif kind == 6 then table.insert(t, true)
  elseif kind == 7 then table.remove(t)
  elseif kind == 8 then rawset(t, length + 1, true)
  else table.move(t, 1, random(8), random(length + 2)) end
  assert(is_border(t, #t) and is_border(t, rawlen(t)), kind)
end
for round = 1, 2600 do
  local t = makers[round % #makers + 1]()
  assert(is_border(t, #t))
  for _ = 1, round % 100 == 0 and 200 or 2 do change(t, random(9)) end
end
