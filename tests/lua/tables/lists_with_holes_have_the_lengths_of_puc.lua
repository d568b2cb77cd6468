-- Each line is one way to make a list, with its length after each way to put holes in it, cold and hot alike.
local makers = {
  { "by index", function(n) local t = {} for i = 1, n do t[i] = i end return t end },
  { "by length", function(n) local t = {} for i = 1, n do t[#t + 1] = i end return t end },
  { "by insert", function(n) local t = {} for i = 1, n do table.insert(t, i) end return t end },
  { "backward", function(n) local t = {} for i = n, 1, -1 do t[i] = i end return t end },
  { "packed", function(n) return table.pack(string.byte(("x"):rep(n), 1, n)) end },
  { "after fields", function(n) local t = { a = 1, b = 2, c = 3, d = 4, e = 5 } for i = 1, n do t[i] = i end return t end },
  { "before a field", function(n) local t = { string.byte(("x"):rep(n), 1, n) } t.n = n return t end },
  { "shrunk", function(n) local t = {} for i = 1, 4 * n do t[i] = i end for _ = 1, 3 * n do t[#t] = nil end return t end },
  { "from zero", function(n) local t = {} for i = 0, n do t[i] = i end return t end },
  { "odd keys", function(n) local t = {} for i = 1, n do t[i] = i % 2 == 1 and i or nil end return t end },
}
local changes = {
  function(t) t[1] = nil end,
  function(t) t[2] = nil end,
  function(t, n) t[n // 2 + 1] = nil end,
  function(t, n) t[n - 1] = nil end,
  function(t, n) t[n], t[2] = nil, nil end,
  function(t, n) t[n + 2] = true end,
  function(t) t[1] = nil t[#t + 1] = true t[#t + 1] = true end,
  function(t, n) for i = 1, n - 1 do t[i] = nil end t.field = true end,
}

for _, maker in ipairs(makers) do
  local first
  for _ = 1, 40 do
    local lengths = {}
    for _, n in ipairs { 3, 4, 6, 10, 16, 33 } do
      for _, change in ipairs(changes) do
        local t = maker[2](n)
        change(t, n)
        lengths[#lengths + 1] = #t
      end
    end
    first = first or table.concat(lengths, " ")
    assert(table.concat(lengths, " ") == first, maker[1])
  end
  print(maker[1], first)
end

-- These tables are never allocated by optimized code.
local function small(a, b, c, d)
  local forward, backward, made = {}, {}, { a, b, c, d }
  forward[1] = a forward[2] = b forward[3] = c forward[4] = d
  backward[1], backward[2], backward[3], backward[4] = a, b, c, d
  return #forward * 100 + #backward * 10 + #made
end
for present = 0, 15 do
  local function value(bit) return present & bit ~= 0 or nil end
  local first = small(value(1), value(2), value(4), value(8))
  for _ = 1, 300 do assert(small(value(1), value(2), value(4), value(8)) == first) end
  print(present, first)
end

-- Key 1 takes the node that key 2 has left, so 2 is a new key when it comes back.
local shifted = { 1 }
table.insert(shifted, 1, true)
shifted[1] = nil
table.insert(shifted, 1, true)
table.insert(shifted, 1, true)
shifted[1] = nil
assert(#shifted == 3)
