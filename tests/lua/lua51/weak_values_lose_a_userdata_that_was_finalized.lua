local weak, saved, living = setmetatable({}, { __mode = "v" }), nil, newproxy(true)
coroutine.wrap(function()
  local doomed = newproxy(true)
  getmetatable(doomed).__gc = function(proxy) saved = proxy end
end)()
collectgarbage()
assert(saved)

local keyed = setmetatable({ [saved] = 1, [true] = saved }, { __mode = "kv" })
weak[1], weak[2], weak.spent, weak.living = saved, living, saved, living
collectgarbage()
assert(weak[1] == nil and weak.spent == nil and keyed[true] == nil)
assert(weak[2] == living and weak.living == living and keyed[saved] == 1)
