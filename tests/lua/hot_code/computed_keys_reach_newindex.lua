-- A store with a computed key goes to `__newindex` just when the table has no value for it.
local backing, calls = {}, 0
local forwarding = setmetatable({ own = 0 }, { __newindex = backing })
local counting = setmetatable({ 0 }, { __newindex = function() calls = calls + 1 end })
local function store(subject, key, value) subject[key] = value end
for n = 1, 6000 do
  store(forwarding, n % 2 == 0 and "own" or n % 7, n)
  store(counting, n % 3, n)
  if n == 5000 then setmetatable(backing, { __newindex = counting }) backing[3] = nil end
end
assert(forwarding.own == 6000 and rawget(forwarding, 1) == nil and backing[1] == 5993)
assert(counting[1] == 5998 and backing[3] == nil)
assert(calls == 4000 + 72, calls)
