-- A C function that optimized code calls directly may call back for the first time, and do anything there.
local ffi = require "ffi"
ffi.cdef [[
  void *bsearch(const void *key, const void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
]]
local numbers, action = ffi.new("int[1]", 42), nil
local compare = ffi.cast("int (*)(const void *, const void *)", function() action() return 0 end)

-- With no elements to search, `bsearch` does not call its comparison.
local SOURCE = [[
  local ffi, numbers, compare, settings = ...
  local function search(count, round)
    local box, step = { round }, settings.step
    local found = ffi.C.bsearch(ffi.new("int[1]"), numbers, count, 4, compare)
    return box[1] + step + settings.step + (found ~= nil and ffi.cast("int *", found)[0] or 0)
  end
  local total = 0
  for round = 1, 5000 do
    local ok, result = pcall(function() return (search(round == 5000 and 1 or 0, round)) end)
    total = ok and result - round or result
  end
  return total
]]
local function run(late)
  local settings = { step = 1 }
  action = function() late(settings) end
  return load(SOURCE)(ffi, numbers, compare, settings)
end

assert(run(function() end) == 44)
assert(run(function(settings) settings.step = 10 end) == 53)
assert(run(function() error("stop", 0) end) == "stop")
assert(run(function()
  local function deep(depth) return depth > 0 and 1 + deep(depth - 1) or 0 end
  deep(20000)
  collectgarbage()
end) == 44)
assert(run(function()
  local name, box = debug.getlocal(5, 3)
  assert(name == "box")
  box[1] = box[1] + 100
end) == 144)
