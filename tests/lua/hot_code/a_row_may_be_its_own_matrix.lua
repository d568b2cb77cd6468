-- A loop that keeps a matrix's rows in registers still sees a store that replaces one.
local function add(a, c, i, n) for j = 1, n do c[i][j] = a[i][j] + 1 end end
local function row(n) local made = {} for j = 1, n do made[j] = j end return made end

for _ = 1, 200 do
  local c = { row(20), row(20), row(20) }
  add({ row(20), row(20), row(20) }, c, 3, 20)
  assert(c[3][20] == 21)
end

-- The third store puts a number in the place of the row that is being read.
local a = row(20)
a[3] = row(20)
local ok, problem = pcall(add, a, { 1, 2, a }, 3, 20)
assert(not ok and problem:find "attempt to index a number value" and a[2] == 3 and a[3] == 4 and a[4] == 4)

local own = row(20)
own[3] = own
assert(not pcall(add, { 1, 2, row(20) }, own, 3, 20) and own[3] == 4 and own[4] == 4)
