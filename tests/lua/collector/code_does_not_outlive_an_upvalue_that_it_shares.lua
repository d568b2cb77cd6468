-- A counter is compiled while it is the only one, so its code may take the upvalue for a constant. Once it has died, the
-- next counter must get its own upvalue, however far the collector has got.
local source = "return function(count) return function() count = count + 1 return count end end -- "
local makers, others = {}, {}
for index = 1, 150 do
  makers[index] = load(source .. index)()
  local counter = makers[index](0)
  for _ = 1, 2500 do counter() end
end
-- These make the sweep of functions take many steps.
for index = 1, 300 do others[index] = load("return " .. index) end

collectgarbage("stop")
collectgarbage("incremental", 200, 10, 9)
for index, make in ipairs(makers) do
  collectgarbage("step")
  local counter = make(-index)
  assert(counter() == 1 - index)
end
assert(#others == 300)
