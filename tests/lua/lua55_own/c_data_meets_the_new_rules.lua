local ffi = require("ffi")

ffi.cdef([[
  typedef struct { double x; } point55;
  int snprintf(char *, size_t, const char *, ...);
  void qsort(void *, size_t, size_t, int (*)(const void *, const void *));
]])

local closed
local point = ffi.metatype("point55", {
  __lt = function(a, b) return a.x < b.x end,
  __call = function(self, ...rest) return self.x + rest.n end,
  __close = function(...rest) closed = rest.n end,
})
local text = ffi.new("char[32]")
local function format(pattern, ...rest)
  rest[1] = rest[1] / 2
  return ffi.string(text, ffi.C.snprintf(text, 32, pattern, ...))
end

for i = 1, 100 do
  local a <close> = point(i)
  assert(a < point(i + 1) and not pcall(function() return a <= a end))
  assert(a(1, 2) == i + 2)
  assert(format("%g %s", 2 * i, "x") == i .. " x")
  assert(tostring(point(1 / 3).x) == "0.33333333333333331")
end
assert(closed == 1)

local numbers = ffi.new("int[4]", 3, 1, 4, 2)
ffi.C.qsort(numbers, 4, 4, function(...pair) return ffi.cast("int *", pair[1])[0] - ffi.cast("int *", pair[2])[0] end)
for i = 0, 3 do assert(numbers[i] == i + 1) end

-- A coroutine that closes itself in a callback leaves C's frames behind, and the FFI goes on working.
local thread = coroutine.create(function()
  ffi.C.qsort(numbers, 4, 4, function() coroutine.close() end)
  error("it went on")
end)
assert(coroutine.resume(thread))
assert(coroutine.status(thread) == "dead" and format("%g", 3) == "1.5")
