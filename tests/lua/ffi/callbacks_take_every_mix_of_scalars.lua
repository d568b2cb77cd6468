local ffi, fails = require "ffi", require "fails"

local samples = {
  { "int8_t", -3 }, { "double", 0.25 }, { "uint32_t", 0xfffffffe }, { "float", -1.5 },
  { "void *", ffi.cast("void *", 64) }, { "double", 1e100 }, { "bool", true }, { "float", 8.0 },
}

-- Each bit of `mix` puts an argument in an integer register or in a vector one. The callback gives one of them back.
for count = 1, 5 do
  for mix = 0, (1 << count) - 1 do
    local types, values = {}, {}
    for i = 1, count do
      types[i], values[i] = table.unpack(samples[(i + mix) % 4 * 2 + 1 + (mix >> i - 1 & 1)])
    end
    local chosen, should_fail = mix % count + 1, false
    local callback = ffi.cast(("%s (*)(%s)"):format(types[chosen], table.concat(types, ", ")), function(...)
      assert(select("#", ...) == count and not should_fail, "asked to fail")
      for i = 1, count do assert(select(i, ...) == values[i]) end
      return (select(chosen, ...))
    end)
    for _ = 1, 5 do assert(callback(table.unpack(values)) == values[chosen]) end
    should_fail = true
    fails("asked to fail", callback, table.unpack(values))
    callback:free()
    fails("bad callback", callback, table.unpack(values))
  end
end

-- A result is converted like any other value, and the stack grows for the arguments wherever it happens to end.
assert(ffi.cast("uint8_t (*)(void)", function() return 257.5 end)() == 1)
assert(ffi.cast("double (*)(void)", function() return 3, 4 end)() == 3.0)
local sum = ffi.cast("int (*)(int, int, int, int)", function(a, b, c, d) return a + b + c + d end)
local function descend(depth) return depth == 0 and 0 or sum(1, 2, 3, 4) + descend(depth - 1) end
assert(coroutine.wrap(descend)(300) == 3000)
