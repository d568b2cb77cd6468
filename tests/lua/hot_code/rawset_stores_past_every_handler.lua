-- `rawset` in hot code calls no handler, is seen by whatever has inherited from the table, and refuses the same keys.
local function set(table, key, value) return rawset(table, key, value) end
local guarded = { __newindex = function() error "handled" end }

for _ = 1, 2500 do
  local list = setmetatable({}, guarded)
  for i = 1, 50 do assert(rawset(list, i, i * 2) == list and #list == i) end
  for i = 1, 50, 7 do rawset(list, i, 0.5) end
  set(list, 50, nil)
  set(list, 2.0, "two")
  set(list, "name", true)
  assert(#list == 49 and list[8] == 0.5 and list[9] == 18 and list[2] == "two" and list.name)
end

local class = { size = 1 }
local object, total = setmetatable({}, { __index = class }), 0
for i = 1, 6000 do
  rawset(i == 5001 and class or {}, "size", 2)
  total = total + object.size
end
assert(total == 7000)

assert(select(2, pcall(set, {}, nil, 1)):find "index is nil")
assert(select(2, pcall(set, {}, 0 / 0, 1)):find "index is NaN")
