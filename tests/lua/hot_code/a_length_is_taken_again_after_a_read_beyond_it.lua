-- Which border `#` finds later depends on the last `#` before the hole, so optimized code must not leave a second one out.
local function measure_twice(list, key) return #list, list[key], #list end
local function by_rawget(list) return #list, rawget(list, 8.0), #list end

for round = 1, 6000 do
  local list = {}
  for i = 1, 5 do list[i] = i end
  if round % 2 == 0 then
    measure_twice(list, "x")
    measure_twice(list, 8)
  else
    by_rawget(list)
  end
  list[4] = nil
  assert(#list == 5)
end
