-- Weak tables, finalizers and open upvalues stay right whatever the program does between the steps of a collection.
collectgarbage("incremental", 200, 100, 4)
collectgarbage("stop")
local seed = 1
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local by_id, by_name = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "v" })
local private, list = setmetatable({}, { __mode = "k" }), setmetatable({}, { __mode = "v" })
local held, made, finalized, with_finalizers = {}, 0, 0, 0
local class = { __gc = function(object)
  assert(private[object].id == object.id and private[object.part].owner == object, "weak keys outlast the finalizer")
  assert(by_id[object.id] == nil and object.cache[1] == nil, "weak values go before it")
  finalized = finalized + 1
end }

local function make()
  made = made + 1
  local object = { id = made, part = { id = -made }, cache = setmetatable({ {} }, { __mode = "v" }) }
  private[object], private[object.part] = { id = made }, { id = -made, owner = object }
  by_id[made], by_name["name" .. made], list[random(300)] = object, object, object
  if made % 3 == 0 then
    setmetatable(object, class)
    with_finalizers = with_finalizers + 1
  end
  return object
end

local function check(object)
  if not object then return end
  assert(by_id[object.id] == object and by_name["name" .. object.id] == object, "all weak values go at once")
  assert(private[object].id == object.id and private[object.part].owner == object)
end

local function counter()
  return coroutine.wrap(function()
    local state = { 0 }
    coroutine.yield(function() return state[1] end)
    while true do
      state = { state[1] + 1 }
      coroutine.yield()
    end
  end)
end

local readers = {}
local actions = {
  function() held[random(200)] = make() end,
  function() for _ = 1, 5 do make() end end,
  function() check(held[random(200)]) check(list[random(300)]) end,
  function() table.move(list, 1, 299, 2) end,
  function()
    local index = random(20)
    if readers[index] then assert(readers[index]() == index % 3) end
    local resume = counter()
    readers[index] = resume()
    for _ = 1, index % 3 do
      collectgarbage("step")
      resume()
    end
  end,
  function()
    if random(30) > 1 then return end
    for key, fields in pairs(private) do assert(key.id == fields.id) end
  end,
}
for _ = 1, 4000 do
  actions[random(#actions)]()
  collectgarbage("step")
end

for index = 1, 200 do held[index] = nil end
for _ = 1, 3 do collectgarbage() end
assert(finalized == with_finalizers and not next(by_id) and not next(by_name) and not next(private))
