-- Sorting by a field, sorting strings, and sorting what is sorted already.
local size = tonumber(arg[1]) or 1

local records, names, state = {}, {}, 1
for index = 1, 40000 * size do
  state = (state * 1103515245 + 12345) % 2147483648
  records[index], names[index] = { rank = state, id = index }, "item" .. state
end

---@param a { rank: integer }
---@param b { rank: integer }
---@return boolean
local function by_rank(a, b) return a.rank < b.rank end

table.sort(records, by_rank)
table.sort(records, by_rank)
table.sort(names)
print(records[1].rank, names[1])
