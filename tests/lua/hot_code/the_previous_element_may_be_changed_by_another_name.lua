-- A loop that reads what its last iteration stored still sees a store through another name for the list.
local function running(list, other, n)
  for i = 2, n do
    list[i] = list[i - 1] + 1
    other[i] = 0
  end
  return list[n]
end

local function zeros(n) local list = {} for i = 1, n do list[i] = 0 end return list end
for _ = 1, 100 do assert(running(zeros(50), zeros(50), 50) == 49) end
local same = zeros(50)
assert(running(same, same, 50) == 0)

local function prefix(list, n) for i = 2, n do list[i] = list[i] + list[i - 1] end return list[n] end
for round = 1, 100 do
  local list = zeros(50)
  list[1], list[round % 49 + 2] = 1, round > 90 and 0.5 or 2
  local total = prefix(list, 50)
  assert(total == (round > 90 and 1.5 or 3) and math.type(total) == (round > 90 and "float" or "integer"))
end
