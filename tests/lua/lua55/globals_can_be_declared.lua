global print, pcall, assert, load, _G

global first, second <const> = 1, 2
global function twice(n) return n == 0 and 0 or 2 + twice(n - 1) end
print(first, second, twice(4), _G.second)

local function declare() global fresh = "value" end
for _ = 1, 3000 do
  _G.fresh = nil
  declare()
end
print(pcall(declare))
_G.fresh = false
print(pcall(declare))
print(pcall(function() global function twice() end end))

print(load("global x; return y", "=chunk"))
print(load("global <const> *; y = 1", "=chunk"))
assert(load("local global = 1; global = global + 1; return global"))()
