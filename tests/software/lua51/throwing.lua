-- Exceptions and errors cross calls through the FFI, hot or not. The argument is `throwing.cpp` as a library.
local ffi = require "ffi"
ffi.cdef [[
  int take_destroyed(void);
  long sum_unless_negative(long, long, long, long, long, long, long, long);
  int call_back(int (*)(int), int, void (*)(void));
  int call_back_with_many(int (*)(int, int, int, int, int, int, int), int);
  int call_back_and_catch(int (*)(int), int);
]]
local cxx = ffi.load(...)
local ROUNDS = 6000

local function sum(last) return tonumber(cxx.sum_unless_negative(1, 2, 3, 4, 5, 6, 7, last)) end

-- The state has no callback yet.
local total, caught = 0, 0
for i = 1, ROUNDS do
  local held = { i }
  local succeeded, result = pcall(sum, i % 2000 == 0 and -1 or i)
  if succeeded then total = total + result + held[1] elseif result == "C++ exception" then caught = caught + held[1] end
end
print("thrown", total, caught, cxx.take_destroyed())
print("in a coroutine", coroutine.resume(coroutine.create(sum), -1))
print("with a handler", xpcall(sum, error, -1))
cxx.take_destroyed()
if _VERSION ~= "Lua 5.1" then return end

local function refuse_some(n)
  if n % 2000 == 0 then error({ n }) end
  return n
end
local refuse = ffi.cast("int (*)(int)", refuse_some)
local farewells = 0
local farewell = ffi.cast("void (*)(void)", function() farewells = farewells + 1 end)
caught = 0
for i = 1, ROUNDS do
  local succeeded, result = pcall(cxx.call_back, refuse, i, nil)
  if not succeeded then caught = caught + result[1] end
end
print("raised", caught, cxx.take_destroyed())
print("many", pcall(cxx.call_back_with_many, function(...) error(select(7, ...) .. " is last", 0) end, 7))

-- What follows has no counterpart on LuaJIT, which does not expect C++ code to go on using the state.
if not pcall(require, "gibbous") then return end
cxx.take_destroyed()

local collect = ffi.cast("void (*)(void)", function() collectgarbage() end)
assert(select(2, pcall(cxx.call_back, refuse, 4000, collect))[1] == 4000)
assert(not pcall(cxx.call_back, refuse, 0, farewell) and farewells == 1)
local _, thrower = xpcall(cxx.call_back, function() return debug.getinfo(3, "f").func end, refuse, 0, farewell)
assert(thrower == refuse_some)

local throw = ffi.cast("int (*)(int)", sum)
cxx.take_destroyed()
for i = 1, ROUNDS do
  assert(cxx.call_back_and_catch(refuse, i) == (i % 2000 == 0 and -2 or i))
  assert(cxx.call_back_and_catch(throw, i % 2000 - 1) == (i % 2000 == 0 and -1 or i % 2000 + 27))
end
assert(cxx.take_destroyed() == 3 * ROUNDS)
assert(select(2, pcall(cxx.call_back, throw, -1, nil)) == "C++ exception")
