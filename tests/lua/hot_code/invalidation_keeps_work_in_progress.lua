-- A callee may change anything that its hot caller assumes. The caller keeps its pending operands and all the
-- callee's results, and sees the change at once.
local changes = {
  { "scale()", "function scale() return 1 end", "scale = function() return 2 end" },
  { "module.factor", "module = { factor = 1 }", "rawset(module, 'factor', 2)" },
  { "factor", "local factor = 1", "factor = 2" },
  { "object:get()",
    "local class = { get = function() return 1 end } local object = setmetatable({}, { __index = class })",
    "function class.get() return 2 end" },
}
-- Each expression has the value `i + 3`.
local calls = {
  "add(i, poke(i))",
  "i + select(3, pcall(poke, i)) + 1",
  "i + proxy[i] + 2",
  "#(proxy .. i) + i + 2",
  "#{ 0, poke(i) } + i",
}
for _, change in ipairs(changes) do
  for _, call in ipairs(calls) do
    assert(load(([[
      %s
      local function poke(i)
        if i == 4500 then %s end
        return 1, 2
      end
      local function add(a, b, c) return a + b + c end
      local proxy = setmetatable({}, {
        __index = function(_, i) return poke(i) end,
        __concat = function(_, i) return poke(i) and "x" end,
      })
      for i = 1, 4510 do
        local before, result, after = %s + i / 2, %s, %s
        assert(before == (i > 4500 and 2 or 1) + i / 2 and result == i + 3 and after == (i >= 4500 and 2 or 1))
      end]]):format(change[2], change[3], change[1], call, change[1]), call, "t", setmetatable({}, { __index = _G })))()
  end
end
