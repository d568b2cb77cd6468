-- The callback assigns a variable that the caller's code took for a constant, and then has that code collected.
local ffi = require "ffi"
ffi.cdef "void qsort(void *, size_t, size_t, int (*)(const void *, const void *));"
local calls = 0
local compare = ffi.cast("int (*)(const void *, const void *)", function()
  calls = calls + 1
  collectgarbage()
  collectgarbage()
  -- New code takes the place of any that has been freed.
  for round = 1, 8 do load("local sum = 0 for i = 1, 3000 do sum = sum + i * " .. round .. " end")() end
  return 0
end)
local items = ffi.new "int[2]"
local function sort(count)
  ffi.C.qsort(items, count, 4, compare)
  return calls
end
-- One item is sorted without a comparison.
for _ = 1, 5000 do assert(sort(1) == 0) end
assert(sort(2) == 1)
