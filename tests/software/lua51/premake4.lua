-- Premake's own scripts have escapes that only PUC Lua 5.1 accepts.
local function sources(...)
  for nth = 1, arg.n do files(arg[nth]) end
end

solution "Probe"
configurations { "Debug", "Release" }
project "probe"
kind "ConsoleApp"
language "C"
sources("one.c", "two.c")
for word in string.gfind("FAST SMALL", "%u+") do defines(word .. "=" .. math.mod(#word, 3)) end
