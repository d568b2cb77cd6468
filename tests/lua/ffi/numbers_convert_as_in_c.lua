local ffi, fails = require "ffi", require "fails"

local function through(ctype, value)
  local cell = ffi.new(ctype .. "[1]")
  cell[0] = value
  return cell[0]
end
local function same(a, b) return a == b and math.type(a) == math.type(b) end

for _ = 1, 100 do
  assert(same(through("int8_t", 200), -56) and same(through("uint8_t", -1), 255) and same(through("short", 2.9), 2))
  assert(same(through("int", -2.9), -2) and same(through("uint32_t", -1), 0xffffffff) and same(through("int", true), 1))
  assert(same(through("int64_t", math.mininteger), math.mininteger) and same(through("long", (1 << 53) + 1), (1 << 53) + 1))
  assert(same(through("uint64_t", -1), -1) and same(through("uint64_t", 2.0 ^ 63 + 2048), math.mininteger + 2048))
  assert(same(through("int64_t", 0 / 0), math.mininteger) and same(through("int64_t", 1e30), math.mininteger))
  assert(same(through("double", 3), 3.0) and same(through("float", 0.1), 0.10000000149011612))
  assert(same(through("long double", 0.1), 0.1) and same(through("double", ffi.new("uint64_t", -1)), 2.0 ^ 64))
  assert(through("bool", 0.5) == true and through("bool", 256) == true and through("bool", 0) == false)
end
fails("cannot convert 'string' to 'int'", through, "int", "1")
fails("cannot convert 'nil' to 'double'", through, "double", nil)
fails("cannot convert 'number' to 'void *'", through, "void *", 0)

assert(type(ffi.new "int") == "cdata" and same(tonumber(ffi.new("int", 7)), 7) and same(tonumber(ffi.new("float", 7)), 7.0))
assert(tonumber(ffi.new "void *") == nil and tonumber(ffi.typeof "int") == nil)

local signed, unsigned = ffi.new("int64_t", -7), ffi.new("uint64_t", -7)
assert(tostring(signed) == "-7LL" and tostring(unsigned) == "18446744073709551609ULL")
assert(("%d %x %.1f %s"):format(signed, unsigned, signed, signed) == "-7 fffffffffffffff9 -7.0 -7LL")
assert(same(signed + 1, -6) and same(signed / 2, -3) and same(signed % 2, -1) and same(signed // 2, -4))
assert(same(-signed, 7) and same(signed ^ 2, 49) and same(signed & 0xff, 0xf9) and same(signed / 0, math.mininteger))
assert(tostring(unsigned / 2) == "9223372036854775804ULL" and tostring((unsigned + 1) % 10) == "0ULL")
assert(signed < 0 and unsigned > 0 and signed == -7 and unsigned == -7 and signed ~= 7 and signed ~= "-7" and signed ~= nil)

ffi.cdef [[
enum color { RED, GREEN = 5 };
struct flags { bool on : 1; int small : 3; unsigned wide : 31; uint64_t full : 64; enum color color; };
]]
local flags = ffi.new("struct flags", true, 5, -1, -2, "GREEN")
assert(flags.on == true and flags.small == -3 and flags.wide == 0x7fffffff and flags.full == -2)
assert(flags.color == "GREEN" and flags.color == ffi.C.GREEN and flags.color ~= "RED" and tonumber(flags.color) == 5)
assert(select(3, ffi.offsetof("struct flags", "small")) == 3)
fails("cannot convert 'string' to 'enum color'", function() flags.color = "BLUE" end)

-- `tonumber` keeps the value of an unsigned number that no integer holds, and integer formats keep its bits.
local large, small = ffi.new("uint64_t", -2048), ffi.new("uint64_t", math.maxinteger)
for round = 1, 3000 do
  local number = tonumber(round < 2900 and small or large)
  assert(number == (round < 2900 and math.maxinteger or 2 ^ 64 - 2048))
end
assert(tonumber(ffi.new("int64_t", -1)) == -1 and tonumber(ffi.cast("size_t", -1)) == 2 ^ 64)
assert(("%x %.0f"):format(large, large) == "fffffffffffff800 18446744073709549568")
