-- A function with `...` has a variable `arg`, which is a table unless the function uses `...` itself.
local function describe(first, ...)
  return first, arg.n, arg[1], arg[arg.n]
end

local function forward(...)
  return select("#", unpack(arg, 1, arg.n))
end

local function both(...)
  return arg, ...
end

local function replace(...)
  local before = arg
  arg = { ... }
  return before, arg[2], ...
end

local function capture(...)
  local function count() return arg.n end
  arg = { n = arg.n * 10 }
  return count
end

local function inner_uses_dots(...)
  return (function(...) return ... end)(arg[1])
end

local object = {}
function object:method(...) return self, arg[1] end

for i = 1, 3000 do
  local first, count, second, last = describe(i, "a", nil, i + 1)
  assert(first == i and count == 3 and second == "a" and last == i + 1)
  assert(select(2, describe()) == 0)
  assert(forward(nil, i, nil) == 3)
  local table, value = both(i)
  assert(table == nil and value == i)
  local before, element, _, again = replace(0, i)
  assert(before == nil and element == i and again == i)
  assert(capture(1, 2)() == 20)
  assert(inner_uses_dots(i) == i)
  assert(select(2, object:method(i)) == i)
end

-- A chunk itself has no such variable, and a dumped function keeps its own.
assert(loadstring "return arg"(1) == arg)
assert(select(2, loadstring(string.dump(describe))(1, 2, 3)) == 2)
assert(loadstring(string.dump(both))(1) == nil)
