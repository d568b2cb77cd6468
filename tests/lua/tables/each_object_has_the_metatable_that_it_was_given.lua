-- Each `{ __index = Class }` is a table of its own, though nothing may have made it until it is asked for.
local function new_class()
  local Class = { name = "class" }
  function Class.new() return setmetatable({}, { __index = Class }) end
  return Class
end

for _, get in ipairs { getmetatable, debug.getmetatable } do
  local Class, objects = new_class(), {}
  for i = 1, 3000 do objects[i] = Class.new() end
  local seen = {}
  for _, object in ipairs(objects) do
    local own = get(object)
    assert(not seen[own] and own == get(object) and own.__index == Class and next(own, next(own)) == nil)
    seen[own] = true
  end
  get(objects[2]).__index = { name = "changed" }
  assert(objects[1].name == "class" and objects[2].name == "changed" and Class.new().name == "class")
end

-- Code that has just made the object asks.
do
  local Class, last = new_class(), nil
  for i = 1, 6000 do
    local object = Class.new()
    if i > 5000 then
      local own = getmetatable(object)
      assert(own ~= last and own.__call == nil)
      own.__call, last = print, own
    end
    assert(object.name == "class")
  end
end

-- A table that the program already has keeps its identity, and so does one that is given to any other function.
do
  local Class = new_class()
  local kept = { __index = Class }
  local function make(given) return setmetatable({}, given or { __index = Class }) end
  local function pass(to) return to({}, { __index = Class }) end
  local function second(_, argument) return argument end
  for _ = 1, 3000 do assert(make().name == "class" and pass(setmetatable).name == "class") end
  assert(getmetatable(make(kept)) == kept)
  pass(second).__index = nil
  assert(make().name == "class" and pass(second) ~= pass(second))
end

-- A class whose own metatable changes is seen to, by code that had resolved its methods.
do
  local Base = new_class()
  local Derived, Other = setmetatable({}, { __index = Base }), setmetatable({}, { __index = Base })
  local object = setmetatable({}, { __index = Derived })
  for i = 1, 6000 do
    if i == 5000 then getmetatable(Derived).__index = { name = "late" } end
    assert(object.name == (i < 5000 and "class" or "late") and Other.name == "class")
  end
end

-- A class dies with its last object.
do
  local classes = setmetatable({}, { __mode = "k" })
  local function use()
    local Class = new_class()
    classes[Class] = Class.new().name
  end
  for _ = 1, 3 do use() end
  collectgarbage()
  collectgarbage()
  assert(next(classes) == nil)
end

-- The debug library finds only the table that was passed.
do
  local Class = new_class()
  local first = Class.new()
  local failing = coroutine.create(function() setmetatable(nil, { __index = Class }) end)
  assert(not coroutine.resume(failing))
  select(2, debug.getlocal(failing, 0, 2)).__index = { name = "changed" }
  assert(first.name == "class" and Class.new().name == "class")
end
