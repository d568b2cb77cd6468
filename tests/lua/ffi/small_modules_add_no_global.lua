local fails = require "fails"

assert(next(package.preload) == nil and package.loaded.ffi == nil and table.new == nil)
local bit, ffi, new, clear = require "bit", require "ffi", require "table.new", require "table.clear"
assert(_G.bit == nil and _G.ffi == nil and ffi.os == "Linux" and (ffi.arch == "x64" or ffi.arch == "arm64"))
-- Programs take either of these to mean LuaJIT.
assert(_G.jit == nil and not pcall(require, "jit"))
assert(table.new == new and table.clear == clear)

for _ = 1, 3000 do
  assert(bit.tobit(0xffffffff) == -1 and bit.tobit(2 ^ 40 + 5) == 5 and bit.tobit(2.5) == 2 and bit.tobit "3" == 3)
  assert(bit.band(0xff, 0x3c, 0x0f) == 12 and bit.bor(1, 0x80000000) == -0x7fffffff and bit.bxor(5, 1, 2) == 6)
  assert(bit.bnot(0) == -1 and bit.bswap(0x12345680) == -0x7fa9cbee and math.type(bit.bnot(1.0)) == "integer")
  assert(bit.lshift(1, 31) == -0x80000000 and bit.lshift(1, 33) == 2 and bit.rshift(-1, 28) == 15)
  assert(bit.rshift(-1, 0) == -1 and bit.arshift(-256, 4) == -16 and bit.arshift(0x80000000, 31) == -1)
  assert(bit.rol(0x12345678, 12) == 0x45678123 and bit.ror(0x12345678, 12) == 0x67812345)
end
assert(bit.tohex(-1) == "ffffffff" and bit.tohex(0xabc, -4) == "0ABC" and bit.tohex(0x1234, 2) == "34")
assert(bit.lshift(ffi.new("int64_t", 1), 40) == 1 << 40 and bit.tohex(bit.bnot(ffi.new "uint64_t")) == ("f"):rep(16))
assert(bit.tohex(255, 12) == "0000000000ff" and bit.tohex(1, 0) == "")
fails("bad argument #2", bit.band, 1, {})

local made = new(100, 10)
assert(next(made) == nil and #made == 0)
local class = {}
local full = setmetatable({ 1, 2, 3, x = 1, [2.5] = 1 }, class)
clear(full)
assert(next(full) == nil and #full == 0 and getmetatable(full) == class)
fails("table overflow", new, 2 ^ 40, 0)

-- A program's own module of the same name comes first.
package.loaded.bit, package.preload.bit = nil, function() return "own" end
assert(require "bit" == "own")
package.loaded.ffi = nil
assert(require "ffi" == ffi)
