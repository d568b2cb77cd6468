-- Adding keys is undefined, and common. The traversal ends, and here it also sees each key that was there before.
local function by_pairs(t, visit) for k, v in pairs(t) do visit(k, v) end end
local function by_next(t, visit)
  local k, v = next(t)
  while k ~= nil do visit(k, v) k, v = next(t, k) end
end
local additions = {
  function(t, k, v) t["alias of " .. tostring(k)] = v end,
  function(t, k, v) t["get " .. tostring(k)], t["set " .. tostring(k)] = v, v end,
  function(t) t[{}] = true end,
  function(t, _, _, step) t[-step] = true end,
  function(t, _, _, step) t[step + 0.5] = true end,
  function(t, k, v) if next(t) ~= nil then t[tostring(k) .. "'"] = v end end,
}
local makers = {
  function(n) local t = {} for i = 1, n do t["key" .. i] = i end return t end,
  function(n) local t = {} for i = 1, n do t[i * 1000] = i end return t end,
  function(n) local t = { a = 1, b = 2, c = 3 } for i = 1, n do t[i] = i end return t end,
}
for _, traverse in ipairs { by_pairs, by_next } do
  for _, make in ipairs(makers) do
    for _, add in ipairs(additions) do
      for n = 1, 40, 3 do
        local t, steps = make(n), 0
        traverse(t, function(k, v)
          steps = steps + 1
          assert(steps < 1000000, "the traversal does not end")
          add(t, k, v, steps)
        end)
      end
    end
  end
end

-- PUC Lua may miss keys here, or lose its place.
if not pcall(require, "table.new") then return end
for n = 1, 70 do
  local t = makers[1](n)
  for k, v in pairs(t) do t[k] = nil t[k:upper()] = v end
  for i = 1, n do assert(t["key" .. i] == nil and t["KEY" .. i] == i) end
end
