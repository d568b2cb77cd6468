local ffi, fails = require "ffi", require "fails"

ffi.cdef "typedef struct { double x, y; } point; typedef struct handle { int id; } handle;"

local point
local closed = 0
point = ffi.metatype("point", {
  __index = { norm = function(self) return self.x * self.x + self.y * self.y end },
  __add = function(a, b) return point(a.x + b.x, a.y + b.y) end,
  __mul = function(k, p) return point(k * p.x, k * p.y) end,
  __eq = function(a, b) return ffi.istype(point, b) and a.x == b.x or b == "any" end,
  __lt = function(a, b) return a.x < b.x end,
  __len = function() return 2 end,
  __concat = function() return "joined" end,
  __call = function(self, a, b) return coroutine.yield(self.x + a), b end,
  __tostring = function(self) return "point " .. self.x end,
  __pairs = function(self) return next, { x = self.x } end,
  __close = function() closed = closed + 1 end,
})
fails("cannot change a protected metatable", ffi.metatype, "point", {})
fails("invalid C type", ffi.metatype, "int", {})

local sum = point()
for _ = 1, 3000 do sum = sum + 2 * point(1, 0.5) end
assert(sum.x == 6000 and sum:norm() == 45e6 and ffi.cast("point *", sum):norm() == 45e6 and point.norm(sum) == 45e6)
assert(sum == point(6000) and sum == "any" and sum ~= nil and point(1) < sum and point(1) <= sum and not (sum <= point(1)))
assert(#sum == 2 and 1 .. sum == "joined" and tostring(sum) == "point 6000.0" and getmetatable(sum) == "ffi")
for key, value in pairs(sum) do assert(key == "x" and value == 6000) end
do local _ <close> = sum end
assert(closed == 1)
local resume = coroutine.wrap(function() return sum(1, "second") end)
assert(resume() == 6001 and select(2, resume()) == "second")
fails("has no member named 'z'", function() return sum.z end)
fails("has no member named 'z'", function() sum.z = 1 end)
fails("attempt to get length of 'int'", function() return #ffi.new "int" end)
fails("'int' is not callable", ffi.new "int")

local log, extra = {}, {}
local handle = ffi.metatype("handle", {
  __new = function(ctype, id) return ffi.new(ctype, id * 2) end,
  __gc = function(self) log[#log + 1] = self.id end,
  __index = function(self, key) return key .. self.id end,
  __newindex = extra,
})
local function make()
  local first = handle(1)
  first.note = "kept"
  assert(first.name == "name2" and extra.note == "kept")
  ffi.gc(handle(2), nil)
  ffi.gc(handle(3), function(self) log[#log + 1] = -self.id end)
  local pointer
  pointer = ffi.gc(ffi.cast("char *", 16), function(self) log[#log + 1] = rawequal(self, pointer) and 16 end)
end
make()
collectgarbage()
collectgarbage()
table.sort(log)
assert(table.concat(log, " ") == "-6 2 16")
