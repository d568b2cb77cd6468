-- Whatever part an object has played for hot code, it is collected once the program drops it, while that code lives on.
local holder = {}
local function method() return 1 end
local roles = {
  receiver = { function() return { x = 1 } end, function(object) return object.x end },
  constant = { function() return { x = 1 } end, function() return holder.object.x end },
  callee = { function() return load("return 1") end, function(object) return object() + 0 end },
  metatable = { function() return { __index = { x = 1 } } end, function(object) return setmetatable({}, object).x end },
  class = {
    function() return { get = method } end,
    function(object) return setmetatable({}, { __index = object }):get() + 0 end,
  },
  key = { function() return {} end, function(object) return ({ [object] = 1 })[object] end },
  iterator = { function() return load("return 1") end, function(object) for value in object do return value end end },
  upvalue = {
    function() return { 1 } end,
    function(object) return (function() return object[1] end)() + 0 end,
  },
  thread = {
    function() return coroutine.create(function() while true do coroutine.yield(1) end end) end,
    function(object) return (select(2, coroutine.resume(object))) end,
  },
}
local values, keys = setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
local function heat(name, make, use)
  local object = make()
  holder.object, values[name], keys[object] = object, object, name
  for _ = 1, 2100 do assert(use(object) == 1) end
  holder.object = nil
end
-- The second round also checks that nothing has taken a new object for the one that died.
for _ = 1, 2 do
  for name, role in pairs(roles) do
    coroutine.wrap(heat)(name, role[1], role[2])
    collectgarbage()
    assert(next(values) == nil and next(keys) == nil, name)
  end
end
