local histories = {
  -- A third of its keys is enough for an array.
  function(v) local t = {} t[1] = v t[4] = v return #t end,
  function(v) local t = {} for i = 1, 32, 2 do t[i] = v end return #t end,
  -- A new field shrinks no array.
  function(v)
    local t = { v, v, v, v, v, v, v, v }
    for i = 1, 3 do t[i] = nil end
    t[7], t[8] = nil
    t.field = v
    return #t
  end,
  function(v) local t = table.create(8) t.a, t.b = v, v t[4] = v return #t end,
  -- Only `#` moves the start of the search, and growing puts it back in the middle.
  function(v) local t = table.create(64) t[1] = v local first = #t t[32] = v local _ = t[60] return first, #t end,
  function(v)
    local t = {}
    local before = #t
    for i = 1, 3 do t[i] = v end
    t[1] = nil
    return before, #t
  end,
  function(v)
    local t = {}
    for i = 1, 3 do t[i] = v end
    for _ = 1, 3 do table.remove(t) end
    for i = 1, 3 do t[i] = v end
    t[1] = nil
    return #t
  end,
}

for _, history in ipairs(histories) do
  local first = table.concat({ history(true) }, " ")
  print(first)
  for _ = 1, 50 do assert(table.concat({ history(true) }, " ") == first) end
end
