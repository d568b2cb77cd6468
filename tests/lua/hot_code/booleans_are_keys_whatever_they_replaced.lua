-- Storing a boolean or nil may leave the bits of the old value beside its tag. Nothing that takes a key looks at them.
local cell, items, variable = { held = 0 }, { 0 }, 0
local function overwrite(old, new)
  cell.held, items[1], variable = old, old, old
  if new then cell.held, items[1], variable = true, true, true else cell.held, items[1], variable = false, false, false end
end

local function check(key)
  local set = { [key] = "found" }
  assert(set[key] == "found" and rawget(set, key) == "found")
  assert(next(set, key) == nil)
  for _ in next, set, key do error("there is nothing after the only key") end
  assert(rawequal(key, not not key) and key == not not key)
  set[key] = nil
  assert(next(set, key) == nil and next(set) == nil)
  rawset(set, key, 1)
  assert(set[not not key] == 1)
end

for i = 1, 6000 do
  overwrite(i, i % 2 == 0)
  check(cell.held)
  check(items[1])
  check(variable)
end
