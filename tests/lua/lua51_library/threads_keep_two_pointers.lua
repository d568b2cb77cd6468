local first, second = require "thread.exdata", require "thread.exdata2"
print(pcall(first))
local ffi = require "ffi"
local function address(pointer) return tonumber(ffi.cast("intptr_t", pointer)) end

first(ffi.cast("char *", 16))
second(ffi.new("int64_t", 32))
coroutine.wrap(function()
  print(address(first()), address(second()))
  first(ffi.cast("void *", 48))
  print(address(first()), ffi.istype("void *", first()))
end)()
print(address(first()), pcall(first, 1))
