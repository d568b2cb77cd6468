-- Replacing a handler, removing it, or swapping the metatable affects the very next operation, for every event.
local uses = {
  __index = "r = a.x", __newindex = "a.x = 1", __call = "a()", __len = "r = #a", __unm = "r = -a", __bnot = "r = ~a",
  __add = "r = a + 1", __mul = "r = 2 * a", __idiv = "r = a // b", __shl = "r = 1 << a", __concat = "r = 'x' .. a",
  __eq = "r = a == b", __lt = "r = a < b", __le = "r = 1 <= a", __close = "local c <close> = a",
}
for event, use in pairs(uses) do
  local called
  local function handler(name) return function() called = name end end
  local first, second = { [event] = handler("first") }, { [event] = handler("swapped") }
  local a, b = setmetatable({}, first), {}
  local changes = {
    [4500] = function() first[event] = handler("assigned") return "assigned" end,
    [4510] = function() rawset(first, event, handler("raw")) return "raw" end,
    [4520] = function() setmetatable(a, second) return "swapped" end,
  }
  local expected = "first"
  local function check(i)
    assert(called == expected, event)
    called = nil
    if changes[i] then expected = changes[i]() end
  end
  local run = load("local a, b, check = ... local r for i = 1, 4530 do do " .. use .. " end check(i) end")
  run(a, b, check)
  second[event] = nil
  pcall(run, a, b, error)
  assert(called == nil, event)
end
