-- A loop up to `#t` needs no bounds checks on `t`, but does on other tables, other keys, and a table that shrinks.
local function sums(list, other, text)
  local own, before, after, beside, bytes = 0, 0, 0, 0, 0
  for i = 1, #list do
    own, before, after = own + list[i], before + (list[i - 1] or 100), after + (list[i + 1] or 1000)
    beside = beside + (other[i] or 7)
  end
  for i = 2, #text do bytes = bytes + text:byte(i - 1) + (text:byte(i + 1) or 0) end
  return own, before, after, beside, bytes
end
for _ = 1, 3000 do
  local own, before, after, beside, bytes = sums({ 1, 2, 3, 4 }, { 1 }, "\1\2\3\4")
  assert(own == 10 and before == 106 and after == 1009 and beside == 22 and bytes == 13)
end

local function drain(list, at)
  local sum = 0
  for i = 1, #list do
    sum = sum + (list[i] or 0)
    -- An array part that is nearly empty goes when the key after it is stored.
    if i == at then
      for key = 1, 64 do list[key] = nil end
      list[65] = 1
    end
  end
  return sum
end
for round = 1, 3000 do
  local list = {}
  for key = 1, 64 do list[key] = key end
  assert(drain(list, round % 3 == 0 and 10 or 0) == (round % 3 == 0 and 55 or 2080))
end
