-- `table.insert` and `table.remove` with a position move what follows it, and check the position, in hot code too.
local function insert(list, at, value) table.insert(list, at, value) end
local function remove(list, at) return table.remove(list, at) end

local list, model = {}, ""
for i = 1, 6000 do
  local at, letter = i * 7 % (#list + 1) + 1, string.char(97 + i % 26)
  insert(list, at, letter)
  model = model:sub(1, at - 1) .. letter .. model:sub(at)
  if i % 3 ~= 0 then
    at = i * 5 % #list + 1
    assert(remove(list, at) == model:sub(at, at))
    model = model:sub(1, at - 1) .. model:sub(at + 1)
  end
end
assert(table.concat(list) == model and #list == 2000)

assert(select(2, pcall(insert, list, 2002, "x")):find "position out of bounds")
assert(select(2, pcall(insert, list, 0, "x")):find "position out of bounds")
assert(select(2, pcall(remove, list, 2002)):find "position out of bounds")
assert(remove(list, 2001) == nil and remove({}, 0) == nil and #list == 2000)

local stores = {}
local watched = setmetatable({ 1, 2 }, { __newindex = function(_, key, value) stores[key] = value end })
insert(watched, 1, 0)
assert(stores[3] == 2 and watched[1] == 0 and watched[2] == 1 and rawget(watched, 3) == nil)
