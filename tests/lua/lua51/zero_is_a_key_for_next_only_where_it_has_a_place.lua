-- Any table with an array part has a place for key 0, so `next` takes that key even if it was never stored.
local function grown(count)
  local list = {}
  for index = 1, count do list[index] = index end
  return list
end
for round = 1, 300 do
  assert(not pcall(next, {}, 0) and not pcall(next, { x = 1 }, 0) and not pcall(next, { [true] = 1 }, 0))
  assert(next({ 7 }, 0) == 1 and next(grown(round), 0) == 1)
  local emptied = grown(1)
  emptied[1] = nil
  assert(next(emptied, 0) == nil)
  for _, table in ipairs { { [0] = 1, x = 2 }, { [0] = 1, [true] = 2 }, { x = 1, [0] = 2 }, { [0] = 1, 2 } } do
    local count = 0
    for key in next, table do
      table[key], count = nil, count + 1
      if round % 100 == 0 then collectgarbage() end
    end
    assert(count == 2)
  end
end
