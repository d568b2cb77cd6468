-- Every construct of the language, and every instruction but LoadKX. It is compiled, never run.
-- After a change, run in this folder, with luac 5.4.8:
--   luac -o sampler.luac sampler.lua && luac -s -o stripped.luac sampler.lua
local limit <const> = 2 ^ 10 // 3
local a, b, c
local text = "\65\x42\u{43}\u{7FFFFFFF}\z
    \
" .. [==[
]]]==] .. 0x.8p1 .. 1e100

function arithmetic(x, y)
  a = x + y - x * y / x % y ^ x // y
  b = x & y | x ~ y << x >> y
  c = { x + 1, 1 + x, x - 1, x - 128, x + 0.5, x - 0.5, 2 * x, x / 2, x % 2, x ^ 2, x // 2, 2 - x }
  return x & 1, 1 | x, x ~ 1, x << 1, 1 << x, x >> 1, -x, ~x, #x, not x, -0.0, 1 // 0, limit, 3.0, 65537
end

local function conditions(x, y)
  if x == y or x ~= "s" and x == 1.0 then return
  elseif x < y or x <= y or x > 300.0 then return x
  elseif x < 1 or x <= 1 or x > 1 or 1 <= x then a = nil
  else a = false end
  local z = x and y or not x
  z = x == y
  z = not (x and y), true
  return c[x < y], (x or 1) + 1
end

function text.inner:loops(...)
  for i = 1, 10 do
    if i == self then break end
    self[i] = function() return i, a end
  end
  for key, value in next, { 1, n = 2, [3] = 4; ... } do
    if value then goto continue end
    local resource <close> = key:open "file"
    self[1], self.n, self = self[key], self[2], ...
    ::continue::
  end
  repeat local captured = ... until (function() return captured end)()
  while a do
    local captured
    b = function() return captured end
    if b then break; a() end
  end
  ::again:: do local _ENV = {}; x = y; goto again end
  return conditions(self.a_field_name_that_is_too_long_to_be_a_short_string, ...)
end
