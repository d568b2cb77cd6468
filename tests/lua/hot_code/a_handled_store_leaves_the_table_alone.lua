-- A store that goes to `__newindex` leaves the table, and a traversal of it, alone.
local function set(t, key, value) t[key] = value end
for _ = 1, 3000 do
  local list = {}
  for i = 1, 9 do set(list, i, i) end
end
local sealed, visits = {}, 0
for key = 100, 600, 100 do sealed[key] = true end
setmetatable(sealed, { __newindex = function() end })
for _ in pairs(sealed) do
  visits = visits + 1
  if visits == 5 then set(sealed, 1, 1) end
end
assert(visits == 6, visits)
