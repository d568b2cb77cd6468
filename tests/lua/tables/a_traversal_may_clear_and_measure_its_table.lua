-- The constructors learn to leave room for elements, and `#` tidies what clearing them has left.
local makers = {
  function() return { [1] = 1, [2] = 2, [3] = 3, x = 1 } end,
  function()
    local record = { a = 1, b = 2, c = 3 }
    for index = 3, 1, -1 do record[index] = index end
    return record
  end,
  function()
    local record = { a = 1, b = 2, c = 3 }
    record[1] = 1
    return record
  end,
}
for _, make in ipairs(makers) do
  for round = 1, 600 do
    local record = make()
    local key = next(record)
    while key do
      record[key] = nil
      while round % 2 == 0 and #record > 0 do table.remove(record) end
      assert(#record <= 3)
      key = next(record, key)
    end
    assert(next(record) == nil)
  end
end
