local show = require("show").show
local function guarded(list) return setmetatable(list, { __index = error, __newindex = error, __len = error }) end
local function after(change, ...)
  local list = guarded { "a", "b", "c" }
  show(change, list, ...)
  show(unpack, list, -1, 6)
end

after(table.insert, "d")
for _, position in ipairs { -1, 0, 2.9, 6 } do after(table.insert, position, "x") end
for _, position in ipairs { 0, 1, 1.5, 3, 4, "2" } do after(table.remove, position) end
after(table.move, 1, 3, 2)
after(table.move, 2, 4, 0)
after(table.move, 1.5, 3, 2)
after(table.concat, 1, 2, 4)
after(table.sort, function(left, right) return left > right end)
after(table.foreachi, function(index, value) return index == 2 and value or nil end)
after(table.getn)
show(table.remove, {})
show(table.remove)
show(table.foreach, { key = 1 }, function() end)
show(table.maxn, { 1, [7.5] = 1, x = 1 })
show(table.sort, {}, 1)
show(require "table.new", 0, -1)

local mixed = { 3, 0.5 * 2, 2.5, 2 ^ 53, -1 }
table.sort(mixed)
print(unpack(mixed))

-- The order of ties and of comparisons, with consistent orders and without.
local seed = 1
local function random(count) seed = seed * 16807 % 2147483647 return seed % count end
local orders = {
  function(left, right) return left.key < right.key end,
  function(left, right) return left.key <= right.key end,
  function() return random(2) == 0 end,
}
for _, size in ipairs { 4, 9, 30, 300 } do
  for _, order in ipairs(orders) do
    local list, sum = {}, 0
    local function mix(item) sum = (sum * 31 + (item and item.place or 0)) % 1000003 end
    for place = 1, size do list[place] = { key = random(8), place = place } end
    local ok, message = pcall(table.sort, list, function(left, right) mix(left) mix(right) return order(left, right) end)
    for place = 1, size do mix(list[place]) end
    print(size, sum, ok, message)
  end
end

local clone, isarray, isempty, nkeys =
  require "table.clone", require "table.isarray", require "table.isempty", require "table.nkeys"
for _, source in ipairs { {}, guarded { 1, 2, x = 3 }, { [0] = 1, [5] = 2 }, { [1.5] = 1 }, { y = false } } do
  local copy = clone(source)
  for key, value in pairs(source) do assert(copy[key] == value) end
  print(getmetatable(copy), #copy, nkeys(copy), isarray(copy), isempty(copy))
end
print(table.clone == clone)
