local sources = [====[
local a = {} a\N(1)
a:b\N(1)
x = 1;;
;
break
break x=1
while 1 do break x=1 end
while 1 do break;; end
do\Nbreak\Nend\N\N
function f()\Ngoto\Nx\N\Nend\N\N
goto a\N\Nlocal x\N::a::\N\Nx=1
goto a local x ::a:: ;
goto a local x ::a:: ::b::
repeat goto a local x ::a:: until x
::a:: ::a::
::a::\N::b::\N::a::\N\Nx=1
::a:: do ::a:: end
do ::a:: end goto a
goto 1
goto\Nend
goto = goto.goto goto a ::a::
return 1 x
return;;
x = 'a\300'
x = 'a\qb'
x = 'a\u{d800}'
x = 'a\u{110000}'
x = 'a\u{}'
x = 'a\u{0000000010ffff}\z   b\x41\65'
x = 'a\xzz'
x = 'a\
x = [[a
x = [=a
--[[ a
x = "a\Nb"
x = 1 'a\n'
x = [==[a\Nb]==] [[c]] =
x = 1e
x = 1e+x
x = 3 0x
x = 0x1p4, 0x.8, 0b101, 1e3, .5, 5., 0xA.8p-1
x = 1..2
x = 12abc
x = 1L
x = 1U
x = 1.5LL
x = 1e2ULL
x = 18446744073709551616ULL
x = 0x10000000000000000LL
x = 1 // 2
local a <const> = 1
f(,)
local 1
local function f(a,1) end
local function f(...,a) end
for 1
for a b
a.1
a:b.c
x = }
x = (1\N\N
x = {\Na\Nb}
if x then\N
function f() return ... end
é = 1 local naïve = é
goto é
(a) = 1
f() = 1
f(), a = 1
a, f() = 1
a
a.b
a + 1
1
a b
f() a
x = function() end()
x = $]====]
for line in sources:gmatch "[^\n]+" do print(line, select(2, loadstring(line:gsub("\\N", "\n"), "=s"))) end

for _, source in ipairs { "x=\1", "x=\0", "x=\127", "local 'c\0d'", "#!x\nx=", "\239\187\191#\rx=", "#!x\r\n\27LJ", "#" } do
  print(select(2, loadstring(source)))
end
for length = 43, 50 do print(select(2, loadstring(("="):rep(length, ""):gsub(".", "1", 1), nil))) end
print(loadstring("x =\t\t="))
print(load("x=1", "n", "b"))
print(load("\27LJ", "n", "t"))
print(load("\27Lua\84", "=n"))
print(load("\27LJ\2\10\9", "@n"))
print(load(string.dump(function() end) .. "x"))
