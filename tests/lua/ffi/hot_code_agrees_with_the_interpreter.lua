-- Each operation gives the same results once it is compiled as it did at first, for every value in its list.
local ffi, bit = require "ffi", require "bit"
local C = ffi.C
ffi.cdef [[
  typedef struct { int8_t a; uint8_t b; int16_t c; uint16_t d; int32_t e; uint32_t f; int64_t g; float h; double i; bool j; } all;
  typedef struct { int low : 3; unsigned middle : 11; int high : 17; bool flag : 1; } bits;
  typedef struct { float x, y; } pair;
  typedef struct { pair corner; int16_t sides[3]; } shape;
  typedef struct node { struct node *next; int value; } node;
  typedef union { double number; uint32_t halves[2]; uint64_t whole; } view;
  typedef struct { int quot, rem; } div_t;
  typedef struct { long quot, rem; } ldiv_t;
  typedef enum { RED, GREEN = 7 } colour;
  int abs(int); double fmax(double, double); float fabsf(float); size_t strlen(const char *); char *strchr(const char *, int);
  div_t div(int, int); ldiv_t ldiv(long, long); long strtol(const char *, char **, int);
  int snprintf(char *, size_t, const char *, ...);
]]

local NUMBERS = { 0, 1, -1, 127, 128, 255, -129, 40000, 0x7fffffff, 0x80000000, -0x80000001, 1 << 40, math.mininteger }
local FLOATS = { 0.0, -0.0, 1.5, -2.75, 300.9, 1e10, -1e10, 2 ^ 63, 1e300, 2 ^ 63 + 2048, 2 ^ 64, 1.25 * 2 ^ 64, -2 ^ 63, -1e19 }

local function describe(...)
  local values = table.pack(...)
  for index = 1, values.n do
    local value = values[index]
    values[index] = type(value) == "cdata" and tostring(ffi.typeof(value)) .. tostring(tonumber(value)) or ("%q"):format(value)
  end
  return table.concat(values, " ")
end

local function same_when_hot(values, operation)
  local cold = {}
  for index, value in ipairs(values) do cold[index] = describe(operation(value)) end
  for round = 1, 2200 do operation(values[round % 2 + 1]) end
  for index, value in ipairs(values) do
    local hot = describe(operation(value))
    assert(hot == cold[index], ("%s became %s"):format(cold[index], hot))
  end
end

local all, bits, pair = ffi.typeof "all", ffi.typeof "bits", ffi.typeof "pair"
local kept, packed = all(), bits()
for _, values in ipairs { NUMBERS, FLOATS } do
  same_when_hot(values, function(v)
    kept.a, kept.b, kept.c, kept.d, kept.e, kept.f, kept.g, kept.h, kept.i, kept.j = v, v, v, v, v, v, v, v, v, v
    return kept.a, kept.b, kept.c, kept.d, kept.e, kept.f, kept.g, kept.h, kept.i, kept.j
  end)
  same_when_hot(values, function(v)
    local made = all(v, v, v, v, v, v, v, v, v, v)
    made.c = made.a + 1
    return made.a, made.b, made.c, made.d, made.e, made.f, made.g, made.h, made.i, made.j
  end)
  same_when_hot(values, function(v)
    local made = bits(v, v, v, true)
    packed.high, packed.low, packed.flag = v, v, v
    return made.low, made.middle, made.high, made.flag, packed.low, packed.middle, packed.high, packed.flag
  end)
  same_when_hot(values, function(v)
    local wide, signed = ffi.cast("uint64_t", v), ffi.new("int64_t", v)
    return wide + 1, wide * 3, wide / 7, wide % 5, -wide, ~wide, wide >> 3, signed / 2, signed - 1, wide < 5, 5 <= wide,
      signed < 0, wide == signed, wide == 1, tonumber(ffi.cast("int8_t", v)), tonumber(ffi.cast("float", v))
  end)
  same_when_hot(values, function(v)
    return bit.tobit(v), bit.bnot(v), bit.bswap(v), bit.band(v, 0xff00ff, -2), bit.bor(v, 1), bit.bxor(v, v + 1),
      bit.lshift(v, 33), bit.rshift(v, 1), bit.arshift(-1024, v), bit.rol(v, 5), bit.ror(0x12345678, v)
  end)
  same_when_hot(values, function(v)
    local wide = ffi.new("uint64_t", v)
    return bit.band(wide, -2), bit.bnot(wide), bit.lshift(wide, 65), bit.rshift(wide, 4), bit.rol(wide, v), bit.ror(wide, 9)
  end)
  same_when_hot(values, function(v)
    local small, large = C.div(v, 7), C.ldiv(v, 7)
    return C.abs(v), C.fmax(v, 1), C.fabsf(v), small.quot, small.rem, large.quot, large.rem
  end)
  same_when_hot(values, function(v)
    local view = ffi.new("view", v)
    local text = ffi.new("char[64]")
    C.snprintf(text, 64, "%d %.3g %s %d %d %d %d", ffi.cast("int", v), v + 0.5, "s", 4, 5, 6, true)
    return view.whole, view.halves[1], ffi.string(text)
  end)
end

-- Arrays, pointers and references.
local shapes, singles, shorts = ffi.new("shape[?]", 4), ffi.new("float[4]"), ffi.new("uint16_t[4]")
same_when_hot({ 0, 1, 2, 3 }, function(index)
  local shape = shapes[index]
  shape.corner, shape.sides[index % 3] = pair(index, 0.1), -index
  singles[index], shorts[index] = shape.corner.y, shape.sides[index % 3]
  local pointer = shapes + 3 - index
  return singles[index], shorts[index], pointer - shapes, pointer == shapes + index, pointer <= shapes + 1, pair(shape.corner).x,
    ffi.new("int[3]", index)[2], ffi.sizeof(shape), ffi.alignof(pair), ffi.offsetof("shape", "sides"), ffi.istype(pair, shape.corner)
end)

-- A load sees the last store to its bytes, by whatever name.
local cells = ffi.new("view[2]")
same_when_hot({ 0, 1 }, function(index)
  local cell, bytes = cells[0], ffi.cast("uint8_t *", cells)
  cell.number, singles[0] = 1.5, 0.1
  local first = cell.number
  cell.halves[1] = 0x40040000
  local second = cell.number
  cells[index].whole = 3
  local third = cell.whole
  bytes[7] = 1
  local fourth = cell.whole
  ffi.fill(cells, 16)
  return first, second, third, fourth, cell.whole, singles[0]
end)

-- A null pointer equals nil, and following it is an error.
local nodes = ffi.new("node[3]", { { nil, 1 }, { nil, 2 }, { nil, 3 } })
nodes[0].next, nodes[1].next = nodes + 1, nodes + 2
local function second(node) return node.next.value end
same_when_hot({ 0, 1, 2 }, function(index)
  local node, sum = nodes + index, 0
  while node ~= nil do node, sum = node.next, sum + node.value end
  return sum, not node, pcall(second, nodes + index)
end)
local function is_nil(value) return value == nil, value == 0, value == false end
same_when_hot({ 1, "text", ffi.cast("void *", 0), ffi.cast("void *", 1), ffi.new("int64_t"), pair(), {} }, is_nil)

-- Strings, memory and errno.
local appended = ("x"):rep(300)
appended = appended .. "y"
local longer = appended .. "z"
same_when_hot({ "12", "a=b", "99999999999999999999", appended, longer }, function(text)
  local buffer, found = ffi.new("char[8]"), C.strchr(text, 61)
  ffi.fill(buffer, 7, 46)
  ffi.copy(buffer, text, 2)
  ffi.errno(0)
  return C.strlen(text), found ~= nil and ffi.string(found), ffi.string(buffer, 4), C.strtol(text, nil, 10), ffi.errno()
end)

-- Metatypes. A temporary is seen whole if it is needed late.
local vector
vector = ffi.metatype("struct { double x, y; }", {
  __add = function(left, right) return vector(left.x + right.x, left.y + right.y) end,
  __mul = function(left, scale) return vector(left.x * scale, left.y * scale) end,
  __eq = function(left, right) return left.x == right.x end,
  __len = function(self) return self.x + self.y end,
  __call = function(self, by) return self.x + by end,
  __index = { swapped = function(self) return vector(self.y, self.x) end },
})
same_when_hot(FLOATS, function(v)
  local sum = (vector(v, 1) + vector(2, 3)) * 2
  return #sum, sum:swapped().x, sum == vector(4, 0), sum == sum, sum(1)
end)
local total, late = vector(0, 0), nil
for round = 1, 6000 do
  total = total + vector(1, round == 5990 and 0.5 or 1)
  if round == 5995 then late = total end
end
assert(total.x == 6000 and total.y == 5999.5 and late.y == 5994.5)

-- A metatype may come after the code that looked for it.
ffi.cdef "typedef struct { int value; } latecomer;"
local latecomer, finalized = ffi.typeof "latecomer", 0
for round = 1, 6000 do
  if round == 5991 then ffi.metatype(latecomer, { __gc = function() finalized = finalized + 1 end }) end
  assert(latecomer(round).value == round)
end
collectgarbage()
collectgarbage()
assert(finalized >= 9)
