-- Objects that each have a metatable dispatch on its `__index`, and see every change to it or to their class.
local Shape = { sides = function() return 0 end }
local Square = setmetatable({ area = function(self) return self.size * self.size end }, { __index = Shape })
local Line = { area = function() return 0 end, sides = function() return 1 end }
local function new(class, size) return setmetatable({ size = size }, { __index = class }) end
local function measure(object) return object:area() + object:sides() end

local kept, total = new(Square, 3), 0
for i = 1, 12000 do
  total = total + measure(new(i % 3 == 0 and Line or Square, 2)) + measure(kept)
  if i == 6000 then Shape.sides = function() return 4 end end
  if i == 8000 then getmetatable(kept).__index = Line end
  if i == 10000 then getmetatable(kept).__index = function() return function() return 50 end end end
end
assert(total == 4000 + 4000 * 4 + 4000 * 8 + 6000 * 9 + 2000 * 13 + 2000 + 2000 * 100, total)

-- A metatable that was never allocated can still make its table weak.
local function survives(make_weak)
  local meta = { __index = Shape }
  local box = setmetatable({ item = {} }, meta)
  if make_weak then
    meta.__mode = "v"
    collectgarbage()
  end
  return box.item ~= nil
end
for _ = 1, 3000 do assert(survives(false)) end
assert(not survives(true))
