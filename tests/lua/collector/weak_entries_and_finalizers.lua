local order, values, keys = {}, setmetatable({}, { __mode = "v" }), setmetatable({}, { __mode = "k" })
local kept = {}
collectgarbage("stop")
local function fill()
  for i = 1, 3 do
    local object = setmetatable({}, { __gc = function(self) order[#order + 1] = i .. tostring(values[i]) .. keys[self] end })
    values[i], keys[object] = object, "key"
  end
  local cycle = {}
  keys[cycle], keys[kept], values.text = { cycle }, {}, "stays"
end
fill()
print(collectgarbage("isrunning"), collectgarbage(), collectgarbage(), collectgarbage("restart"))
print(table.concat(order, " "), next(keys) == kept, next(keys, kept), next(values))
print(collectgarbage("incremental"), collectgarbage("setpause", 150), collectgarbage("setpause", 200), collectgarbage("generational"))
local before = collectgarbage("count")
local large = ("x"):rep(1 << 20)
assert(collectgarbage("count") > before + 1000)
large = nil
collectgarbage()
assert(collectgarbage("count") < before + 500)
