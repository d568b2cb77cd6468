-- Each way out of an inlined function goes on to the right side of its caller's test, with its own value.
local function pick(i, list)
  if i % 5 == 0 then return nil elseif i % 5 == 1 then return { i } end
  return list[i % 3 + 1] and list[i % 2 + 1] or i % 7 == 0
end
local list, taken, made, rounds = { 10, false, "x" }, 0, 0, 0
for i = 1, 6300 do
  local found = pick(i, list)
  if found then taken = taken + 1 end
  if type(found) == "table" then made = made + (found[1] == i and 1 or 0) end
  assert((pick(i, list) or "none") ~= false and (not pick(i, list)) == (not found))
  local again = pick(i, list)
  while again do again, rounds = false, rounds + 1 end
end
assert(made == 1260 and taken == 1260 + 1260 + 360 and rounds == taken)
