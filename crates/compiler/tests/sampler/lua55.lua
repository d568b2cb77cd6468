-- What Lua 5.5 compiles in its own way. `lua55.luac` is `luac -o lua55.luac lua55.lua` by PUC Lua 5.5.0.
global print, pairs, table
global <const> math, string
global first, second <const> = 1, -2^53
global function shifts(a) return 1 << a, a >> 2, -70000000000, 2.0^52, 2.0^52 end

local <const> one, half = 1, 0.5
local function indexed(a, ...t) return t[a], t.n, ... end
local function measured(...t) t[1] = #t return ... end
local function captured(...t) return function() return t end end

for i = one, 10, half do
  if i > 5 then break end
  print(function() return i end)
end

for key, value in pairs(table) do
  local resource <close> = value
  if key then goto continue end
  if resource then break end
  print(function() return resource end)
  ::continue::
end

do
  global *
  ::again::
  local object = {}
  object:a_method_whose_name_is_too_long_to_be_a_short_string(function() return object end)
  if undeclared then goto again end
end

local global = { indexed, measured, captured, ... }
global.field = "first"
return global:method(first, second)
