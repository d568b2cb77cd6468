-- Many short tallies of dice, whose keys come in any order.
local size = tonumber(arg[1]) or 1

local state, kinds = 1, 0
for _ = 1, 150000 * size do
  local tally = {}
  for _ = 1, 8 do
    state = (state * 1103515245 + 12345) % 2147483648
    local face = (state >> 12) % 12 + 1
    if not tally[face] then kinds = kinds + 1 end
    tally[face] = (tally[face] or 0) + 1
  end
end
print(kinds)
