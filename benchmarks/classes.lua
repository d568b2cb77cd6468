-- A class hierarchy with calls to super and polymorphic sites: a warehouse of things that age.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@param parent table?
---@return table
local function class(parent)
  local new_class = setmetatable({}, { __index = parent })
  new_class.__index = new_class
  ---@param ... any
  ---@return table
  function new_class.new(...)
    local object = setmetatable({}, new_class)
    object:initialize(...)
    return object
  end
  return new_class
end

---@class Item
---@field new fun(price: integer): Item
---@field price integer
---@field age integer
local Item = class()
---@param price integer
function Item:initialize(price) self.price, self.age = price, 0 end
function Item:tick() self.age = self.age + 1 end
---@return integer
function Item:discount() return 0 end
---@return integer
function Item:value() return math.max(self.price - self:discount(), 0) end
---@return boolean
function Item:is_spent() return self.age > 200 end

---@class Food: Item
local Food = class(Item)
---@param price integer
function Food:initialize(price)
  Item.initialize(self, price)
  self.shelf_life = 10 + price % 30
end
---@return integer
function Food:discount() return self.age * 2 end
---@return boolean
function Food:is_spent() return self.age > self.shelf_life end

---@class Cheese: Food
local Cheese = class(Food)
---@return integer
function Cheese:discount() return Food.discount(self) - self.age * 3 end

---@class Tool: Item
---@field wear integer?
local Tool = class(Item)
function Tool:tick()
  Item.tick(self)
  if self.age % 16 == 0 then self.wear = (self.wear or 0) + 1 end
end
---@return integer
function Tool:discount() return self.wear or 0 end

---@class Crate: Item
local Crate = class(Item)
---@param price integer
function Crate:initialize(price)
  Item.initialize(self, price)
  self.contents = { Food.new(price), Tool.new(price + 1), Cheese.new(price + 2) }
end
function Crate:tick()
  Item.tick(self)
  for _, item in ipairs(self.contents) do item:tick() end
end
---@return integer
function Crate:value()
  local total = Item.value(self)
  for _, item in ipairs(self.contents) do total = total + item:value() end
  return total
end

local kinds, stock, total = { Item, Food, Cheese, Tool, Crate }, {}, 0
for _ = 1, 900 do
  for slot = 1, 1500 do
    local item = stock[slot]
    if not item or item:is_spent() then
      item = kinds[random(#kinds)].new(random(100))
      stock[slot] = item
    end
    item:tick()
    total = total + item:value()
  end
end
print(total)
