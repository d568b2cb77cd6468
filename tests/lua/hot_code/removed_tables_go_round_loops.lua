-- A table that a loop updates or replaces need not be allocated, yet keeps its contents and identity.
local ROUNDS, LATE = 6000, 5990

local sum, kept = { x = 0, y = 0 }, nil
for round = 1, ROUNDS do
  sum = { x = sum.x + round, y = round == LATE and 0.5 or sum.y + 1 }
  if round == LATE + 2 then kept = sum end
end
assert(sum.x == ROUNDS * (ROUNDS + 1) // 2 and sum.y == 10.5 and kept.y == 2.5)

local function swap_often(count)
  local left, right = { value = 1 }, { value = 2 }
  local first = left
  for _ = 1, count do
    left, right = right, left
    first.value = first.value + 10
  end
  return left.value, right.value, first == left
end
for count = 1, 120 do
  local left, right, is_same = swap_often(count)
  assert(is_same == (count % 2 == 0) and (is_same and left or right) == 1 + 10 * count and left + right == 3 + 10 * count)
end

local list
for round = 1, ROUNDS do list = { value = round, next = list } end
for round = ROUNDS, 1, -1 do
  assert(list.value == round)
  list = list.next
end

-- Tables from two branches merge, unless one has another name too.
for round = 1, ROUNDS do
  local shared = { value = 1 }
  local chosen
  if round % 3 == 0 then chosen = shared elseif round % 3 == 1 then chosen = { value = 2 } else chosen = { value = 3 } end
  chosen.value = chosen.value + 10
  assert(shared.value == (round % 3 == 0 and 11 or 1) and chosen.value == 11 + round % 3)
end
