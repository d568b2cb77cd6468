-- Packs a knapsack, going down a list that counts from 0.

local CAPACITY, ITEMS = 10000, 12000
local best = {}
for room = 0, CAPACITY do best[room] = 0 end
for item = 1, ITEMS do
  local weight, worth = item * 31 % 97 + 5, item * 57 % 89 + 1
  for room = CAPACITY, weight, -1 do
    best[room] = math.max(best[room], best[room - weight] + worth)
  end
end
print(best[CAPACITY])
