local sources = [====[
return 6 & 3, 6 | 3, 6 ~ 3, ~5, 1 << 31, -1 >> 1, -8 ~>> 1, 1 << 33, 1.5 | 0, 2.5 | 0, 2 ^ 32 + 5 | 0
local a, b, c = 6, 3, 2.5 return a & b, 1 | a, a ~ b, ~a, a << 30, -a >> b, -a ~>> 1, 1 << a, c | 0, 2 ^ 51 + a | 0
return 1 | 2 ~ 3 & 4 << 1 + 1, 1 << 2 == 4, ~1 ^ 2
return "3" & 1
local t = {} return 1 | t
local t return ~t
return setmetatable({}, { __band = print }) & 1
return !nil, !1, 1 && 2, nil || 3, 1 != 2, !1 == false
return 1_000, 0x_ff, 1_e_1, 0_x10, 1_._5, 1e_+_1, 0b1_0
return true ? 1 : 2, nil ? 1 : 2, false ? 1 : nil ? 2 : 3, 1 ? nil ? 1 : 2 : 3, nil or 1 ? 2 : 3
local s, a = "x", 1 return a ? (s:upper()) : s:rep(2), not a ? 1 : s:rep(2), a < 2 ? a == 1 : 5
local function two() return 1, 2 end return true ? two() : 0
local a, b = 1, 2 a = b ? a + b : 0 return a, (a ? {b} : {})[1], 1 + (a ? 2 : 3) .. "x"
local s = "x" return s ? function() return s:upper() end != nil : 0, s ? type(s:upper()) : 0
local a, b = nil, false return a ?? 1, b ?? 1, a ?? a ?? 3, b ?? 1 or 2, b or a ?? 4, a ?? b and 1
local a = 1 local x, y = a ?? error() return x, y
local a return a?.b, a?.[error()], a?.(error()), a?."x", a?.{}, a?.:m(), a?.b?.c, a?.b.c(), a?.b:c()
local a = { b = { c = 1 }, m = function(self, x) return x, 2 end } return a?.b.c, a?.["b"]?.d, a?.:m(1), a:m?.(3), a:n?.(4)
local a = false return a?.b
local a = {} return a?.:b()
local f = function() return 1, 2, 3 end local a, b, c = f?.() local d, e = g?.() return a, b, c, d, e, f?.()
local f, a, b = function() return 1, 2 end a, b = f?.() return a, b, #{ f?.() }, select("#", g?.())
local a, t = nil, {} a?.b.c = error() a?.b += error() a?.b() a?.:b() t:m?.(error()) t?.x = 1 t?.x += 1 return t.x
local n = 0 for _, v in ipairs?.{ 5, 6 } do n += v end return n
local a = 7 a += 2 a -= 1 a *= 3 a /= 4 a %= 4 a ..= "x" .. 1 return a
local a = 7 a &= 6 a |= 9 a ~= 1 a <<= 28 a ~>>= 1 a >>= 1 return a
local n, t = 0, { 1 } local function key() n += 1 return 1 end t[key()] += 5 t[key()] ..= "x" return t[1], n
local up = { x = 1 } local function f() up.x *= 2 + 1 g = 1 g += up.x end f() return g
local t = { LONG = 1 } t.LONG += 1 LONG = 2 LONG ..= t.LONG return LONG
local t = {} t.x += 1
return (x -> x + 1)(2), (|a, b| -> a + b)(2, 3), (|| -> 5)(), (| | -> 6)(), (a -> b -> a + b)(1)(2)
return (|a, ...| -> do return a, ... end)(1, 2), (|...| -> ...)(3, 4)
local t = { x -> 1, y = z -> 2 } return t[1](), t.y(), (true ? x -> x : nil)(3)
local s = "" for i = 1, 4 do if i % 2 == 0 then continue end local j = i s ..= j end return s
local s, i = "", 0 while i < 4 do i += 1 if i == 2 then continue end s ..= i end return s
local s, i = "", 0 repeat i += 1 local done = i > 3 if i == 2 then continue end s ..= i until done return s
local t = {} for k, v in ipairs { 1, 2, 3 } do local w = v t[k] = || -> w + v if k < 3 then continue end end return t[1](), t[2]()
local s = "" for i = 1, 2 do for j = 1, 2 do if j == 1 then continue end s ..= i .. j end if i == 1 then continue end s ..= "." end return s
local t, i = {}, 0 while i < 2 do i += 1 local j = i t[i] = || -> j continue end return t[1](), t[2]()
const a, b = 1 const function f() return a end return f(), b, debug.getlocal(1, 1)
local const, continue = 1, 2 const += continue continue = const return continue, (goto -> goto)(4)
local a = 1 const a = 2 do const b = a end local b = 3 return a, b]====]
for line in sources:gmatch "[^\n]+" do
  print(pcall(setfenv(assert(loadstring(line:gsub("LONG", ("n"):rep(50)), "=s")), setmetatable({}, { __index = _G }))))
end
