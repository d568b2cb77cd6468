-- A loop that makes C data sees a collection, however the data comes about and however seldom it escapes.
local ffi = require "ffi"
ffi.cdef [[
  typedef struct { int quotient, remainder; } division;
  division div(int, int);
  char *strchr(const char *, int);
]]
local makers = {
  "ffi.new('division', i)",
  "ffi.cast('char *', i)",
  "list + 1",
  "list[1]",
  "large - i",
  "pointers[0]",
  "C.div(i, 7)",
  "C.strchr('ab', 98)",
}
local template = [[
  local ffi = require "ffi"
  local C, list, pointers = ffi.C, ffi.new "division[2]", ffi.new "char *[1]"
  pointers[0] = ffi.cast("char *", list)
  local large, kept, is_finalized = ffi.new("uint64_t", 1), {}, false
  -- In a coroutine, so that no register here is left holding the object.
  local function drop() coroutine.wrap(function() setmetatable({}, { __gc = function() is_finalized = true end }) end)() end
  local function wait(most)
    local i = 0
    while not is_finalized and i < most do
      i = i + 1
      local object = %s
      %s
    end
  end
  for _ = 1, 200 do wait(100) end
  drop()
  wait(50000000)
  assert(is_finalized)
]]
for _, maker in ipairs(makers) do
  for _, use in ipairs { "", "if i <= 3 then kept[i] = object end" } do
    assert(load(template:format(maker, use), "=" .. maker .. " " .. use))()
  end
end
