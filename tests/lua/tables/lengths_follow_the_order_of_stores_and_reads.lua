-- Each line of output is a digest of PUC Lua's lengths over a family of histories, cold and hot alike.
local function digest(name, histories)
  local first
  for _ = 1, 3 do
    local hash = 0
    histories(function(length) hash = (hash * 31 + length) % 1000000007 end)
    first = first or hash
    assert(hash == first, name)
  end
  print(name, first)
end

local function each_order(keys, count, visit)
  if count <= 1 then return visit(keys) end
  for index = 1, count do
    keys[index], keys[count] = keys[count], keys[index]
    each_order(keys, count - 1, visit)
    keys[index], keys[count] = keys[count], keys[index]
  end
end

digest("small keys in every order", function(note)
  for _, keys in ipairs { { 1, 2, 3, 4, 5 }, { 1, 2, 4, 6, 7 }, { 2, 3, 4, 5, 8 } } do
    each_order(keys, #keys, function(order)
      local t = {}
      for _, key in ipairs(order) do t[key] = true end
      note(#t)
      t[order[1]] = nil
      note(#t)
    end)
  end
end)

digest("a read beyond the border", function(note)
  for hole = 9, 15 do
    for read = hole, 17 do
      local t = {}
      for key = 1, 15 do t[key] = key end
      t[hole], t[hole + 1] = nil, nil
      note(#t)
      assert(t[read] == read or t[read] == nil)
      note(#t)
    end
  end
end)

-- Until key 1 is stored, these values lie beyond the part of the array that the fast paths serve.
for _ = 1, 200 do
  local t, weak = {}, setmetatable({}, { __mode = "v" })
  t[3], t[5], weak[3], weak[4] = { "third" }, "fifth", t, {}
  collectgarbage()
  assert(#t == 0 and t[3][1] == "third" and rawget(t, 5) == "fifth" and select(5, table.unpack(t, 1, 5)) == "fifth")
  assert(weak[3] == t and weak[4] == nil)
  local sum = 0
  for key in pairs(t) do
    sum, t[key] = sum + key, nil
  end
  assert(sum == 8 and next(t) == nil)
end
