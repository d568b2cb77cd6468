local ffi, fails = require "ffi", require "fails"

ffi.cdef "void qsort(void *, size_t, size_t, int (*)(const int *, const int *));"

local function sort(compare)
  local numbers = ffi.new "int[20]"
  for i = 0, 19 do numbers[i] = i * 7 % 20 end
  ffi.C.qsort(numbers, 20, 4, compare)
  return numbers[0], numbers[19]
end
local function ascending(a, b) return a[0] - b[0] end
for _ = 1, 100 do assert(select(2, sort(ascending)) == 19) end

local compare = ffi.cast("int (*)(const int *, const int *)", ascending)
compare:set(function(a, b) return b[0] - a[0] end)
assert(sort(compare) == 19)
compare:free()
fails("bad callback", sort, compare)
fails("bad callback", compare.free, compare)

-- An error crosses the C frames, whatever its value, and leaves the state whole.
local token = {}
for _ = 1, 300 do assert(select(2, pcall(sort, function() error(token) end)) == token) end
fails("bad result of callback (cannot convert 'nil' to 'int')", sort, function() end)
fails("yield across a C-call boundary", coroutine.wrap(function() sort(coroutine.yield) end))
fails("variadic", ffi.cast, "int (*)(int, ...)", print)
assert(coroutine.wrap(sort)(ascending) == 0)

-- An inner call may fail and be caught while an outer one goes on, and then fails itself.
fails("outer", sort, function()
  fails("inner", sort, function() error "inner" end)
  error "outer"
end)

local recurse
recurse = ffi.cast("int (*)(int)", function(n) return n == 0 and 0 or 1 + recurse(n - 1) end)
assert(recurse(50) == 50)
fails("stack overflow", recurse, 1000)

-- A callback moves the stack, collects, and changes what the frames beneath it have assumed.
local function depth(n) return n == 0 and 0 or 1 + depth(n - 1) end
scale = 1
local meddle = ffi.cast("double (*)(int, double)", function(i, x)
  if i == 4000 then
    scale = depth(5000) // 2500
    collectgarbage()
  end
  return x
end)
local total = 0
for i = 1, 5000 do
  local kept = { i }
  total = total + meddle(i, 0.5) * scale + kept[1] - i
end
assert(total == 3999 * 0.5 + 1001)

local many = {}
for i = 1, 1500 do many[i] = ffi.cast("long (*)(void)", function() return i end) end
for i = 1, 1500 do
  assert(many[i]() == i)
  many[i]:free()
end

local once
once = ffi.cast("int (*)(void)", function()
  once:free()
  collectgarbage()
  return 7
end)
assert(once() == 7)

ffi.cdef "typedef struct { float x; long n; } mixed; typedef struct { long a[3]; } large;"
local swap = ffi.cast("large (*)(mixed, large)", function(m, l) return { { l.a[2], m.n, m.x } } end)
local result = swap({ 2, 3 }, { { 4, 5, 6 } })
assert(result.a[0] == 6 and result.a[1] == 3 and result.a[2] == 2)
