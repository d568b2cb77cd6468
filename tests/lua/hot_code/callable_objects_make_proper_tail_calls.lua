-- A tail call through `__call` uses no stack, whatever else the site has called.
local function step(callee, n, ...)
  if n == 0 then return select("#", ...) end
  return callee(callee, n - 1, ...)
end
local first = setmetatable({}, { __call = function(_, ...) return step(...) end })
local second = setmetatable({}, { __call = function(_, callee, n) return step(callee, n, "extra") end })
assert(step(first, 400000, 1, 2) == 2)
assert(step(second, 400000) == 1)
assert(step(step, 400000, 1, 2, 3) == 3)
local ok, message = pcall(step, {}, 1)
assert(not ok and message:find("attempt to call a table value"), message)
