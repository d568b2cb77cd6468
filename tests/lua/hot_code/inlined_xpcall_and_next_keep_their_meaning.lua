-- `xpcall` runs its handler above the frames that failed, and `next` walks and refuses keys, in hot code as in cold.
local function risky(n, extra)
  if n % 5000 == 0 then error({ n }) end
  return n, extra
end
local function handler(failure) return failure[1] + debug.getinfo(3, "l").currentline end
local sum = 0
for n = 1, 10000 do
  local ok, value, extra = xpcall(risky, handler, n, "extra")
  assert(ok == (n % 5000 ~= 0) and extra == (ok and "extra" or nil))
  sum = sum + value
end
assert(sum == 10000 * 10001 // 2 + 2 * 3)

local function count(subject, key)
  local entries = 0
  while true do
    key = next(subject, key)
    if key == nil then return entries end
    entries = entries + 1
  end
end
local subjects = { {}, { 1, 2, 3 }, { a = 1, b = 2 }, { 1, [10] = 2, x = 3, [true] = 4 } }
local entries = 0
for n = 1, 4000 do entries = entries + count(subjects[n % 4 + 1]) end
assert(entries == 9000)
assert(not pcall(count, subjects[3], "absent"))
