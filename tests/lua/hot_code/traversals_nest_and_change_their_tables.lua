-- Traversals that are nested, suspended or clearing their table visit each entry once, for every layout of table.
local function fill(key)
  return function()
    local t = {}
    for i = 1, 4 do t[key(i)] = 1 << i - 1 end
    return t
  end
end
local makers = {
  function() return { 1, 2, 4, 8 } end,
  function() return { a = 1, b = 2, c = 4, d = 8 } end,
  function() return { 1, nil, 2, x = 4, [10] = 8 } end,
  fill(function(i) return 5 - i end), fill(function(i) return i + 0.5 end), fill(function() return {} end),
  fill(function(i) return ("k"):rep(20 * i) end),
}
local function nested(t)
  local sum = 0
  for key, outer in pairs(t) do
    for _, inner in next, t do sum = sum + outer * inner end
    t[key] = outer
  end
  return sum
end
local function by_next(t)
  local sum, key, value = 0, next(t)
  while key ~= nil do sum, key, value = sum + value, next(t, key) end
  return sum
end
local function from_the_middle(t)
  local key, sum = next(t)
  for _, value in next, t, key do sum = sum + value end
  return sum
end
local function drain(t, pause)
  local sum = 0
  for key, value in pairs(t) do
    t[key], sum = nil, sum + value
    if pause then pause() end
  end
  return next(t) == nil and sum
end
local function check(make, pause)
  local t = make()
  assert(nested(t) == 225 and by_next(t) == 15 and from_the_middle(t) == 15 and drain(t, pause) == 15)
end
for _ = 1, 2100 do check(makers[1]) end
for i = 1, 1500 do check(makers[i % #makers + 1]) end
for _, make in ipairs(makers) do
  local thread = coroutine.create(check)
  repeat
    assert(coroutine.resume(thread, make, coroutine.yield))
    check(make)
    collectgarbage()
  until coroutine.status(thread) == "dead"
end
