local sources = [====[
return 1 ~> 2
return 1_a
return a ? b
return a ? b:c() : d
return a ? b?.:c() : d
return a ?.5 : 2
return a?.
return a?.?.b
return a:m?.x
return "a"?.b
a?.b
a?.b, c = 1, 2
c, a?.b = 1, 2
function a?.b() end
x = !=
x = ->
a != 1
a ^= 1
a + = 1
a &&= 1
a, b += 1
a += 1, 2
f() += 1
(a) += 1
return (... -> 1)
return (|a,| -> 1)
return (|a| 1)
return (|a -> 1)
return (x -> do\N\N
return x -> do end (1)
return a.b -> 1
return || -> ...
const a = 1 a = 2
const a = 1 a += 2
const a = 1 b, a = 2
const a = 1 function a()\N\Nend
const a = 1 return function() a = 2 end
const function f() f = 1 end
const a = 1 do local a = 2 end
const a = 1 function f(a) end
const a = 1 for a = 1, 2 do end
const a, a = 1
const 1
continue
for i = 1, 2 do continue x = 1 end
for i = 1, 2 do local function f() continue end end
repeat\Nif i then\Ncontinue\Nend\Nlocal x\Nuntil true]====]
for line in sources:gmatch "[^\n]+" do print(line, select(2, loadstring(line:gsub("\\N", "\n"), "=s"))) end
