-- What is known of an element's type lasts only until a store that may be to the same place gives it another.
local function overwrite(list, i, j, value)
  local before = list[i]
  list[j] = value
  return before, list[i]
end
for round = 1, 5000 do
  local j, value = round % 2 + 1, round > 4990 and "text" or round
  local before, after = overwrite({ 10, 20 }, 1, j, value)
  assert(before == 10 and after == (j == 1 and value or 10))
end

local function swap(list, i, j) list[i], list[j] = list[j], list[i] end
for round = 1, 5000 do
  local list = { 1, round > 4990 and 2.5 or 2 }
  swap(list, 1, round % 2 + 1)
  assert(list[round % 2 + 1] == 1 and math.type(list[round % 2 + 1]) == "integer")
end
