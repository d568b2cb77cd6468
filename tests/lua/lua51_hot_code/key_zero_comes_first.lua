local function keys(list)
  local found = {}
  for key in pairs(list) do found[#found + 1] = tostring(key) end
  local key, count = next(list), 0
  while key ~= nil do
    count = count + 1
    assert(tostring(key) == found[count])
    key = next(list, key)
  end
  assert(count == #found)
  return table.concat(found, " ")
end

local function fill(list, first, last, step)
  for i = first, last, step do list[i] = i end
  return list
end

for round = 1, 600 do
  assert(keys(fill({}, 1, 3, 1)) == "1 2 3")
  if round > 300 then
    assert(keys(fill({}, 0, 4, 1)) == "0 1 2 3 4")
    assert(keys(fill({}, 4, 0, -1)) == "0 1 2 3 4")
    assert(keys(fill({ name = true }, 0, 4, 1)) == "0 1 2 3 4 name")
    assert(keys(fill({ [false] = true }, 0, 4, 1)) == "0 1 2 3 4 false")
    assert(keys({ [0] = 0 }) == "0" and keys({ [0] = 0, name = true }) == "0 name")

    local list = fill({ name = true }, 0, 4, 1)
    for key in pairs(list) do list[key] = nil end
    assert(next(list) == nil)
  end
end
