-- There are more orders here than get shapes of their own, so the later records become dictionaries part of the way.
local setters, records, state = {}, {}, 1
for i = 1, 12 do setters[i] = load("local record = ... record.field" .. i .. " = " .. i) end
for index = 1, 4000 do
  local record, chosen = {}, 0
  for _ = 1, 7 do
    state = (state * 1103515245 + 12345) % 2147483648
    local field = (state >> 10) % 12 + 1
    setters[field](record)
    chosen = chosen | 1 << field
  end
  records[index] = { record, chosen }
end
for _, pair in ipairs(records) do
  local found = 0
  for name, field in pairs(pair[1]) do
    assert(name == "field" .. field)
    found = found | 1 << field
  end
  assert(found == pair[2] and (pair[1].field3 == 3) == (found & 8 ~= 0))
end
