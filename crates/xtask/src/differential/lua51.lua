-- What programs in Lua 5.1 start with, besides `prelude.lua`. A paragraph that defines one of its names takes the place of
-- the paragraph there. The others come first. This one only stands in for what they use from there.
local sum, cell, see_all = 0, {}, print

-- Stand-ins for the later library functions that the shared grammar uses.
rawset(table, "unpack", rawget(_G, "unpack"))
rawset(table, "pack", function(...) return { n = select("#", ...), ... } end)
rawset(math, "maxinteger", 2 ^ 53)
rawset(math, "mininteger", -2 ^ 51)
rawset(math, "type", function(value) return type(value) == "number" and "number" or nil end)
rawset(math, "tointeger", function(value) return type(value) == "number" and value % 1 == 0 and value or nil end)
rawset(coroutine, "close", function() return true end)
rawset(_G, "rawlen", function(value) return #value end)

local bit, setfenv, getfenv = require "bit", rawget(_G, "setfenv"), rawget(_G, "getfenv")
local frexp = rawget(math, "frexp")

local ffi, buffers, band = require "ffi", require "string.buffer", bit.band

ffi.cdef [[
typedef struct mixed {
  int8_t i8; uint16_t u16; int32_t i32; uint32_t u32; int64_t wide; double d; float f;
  unsigned low : 5; int high : 11; bool flag; struct { int16_t x, y; } inner; uint8_t bytes[4]; struct mixed *next;
} mixed;
typedef union { uint64_t wide; int32_t halves[2]; uint8_t bytes[8]; } overlay;
void qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *));
]]

-- Memory that lasts as long as the program.
local arena, pool, Mixed = ffi.new("uint8_t[256]"), ffi.new("mixed[16]"), ffi.typeof("mixed")
debug.getregistry().anchors = { arena, pool }
for index = 0, 255 do arena[index] = index * 37 end

-- Sorting two items calls back once, and the callback throws away the code of whatever has read `upsets.count`.
local upsets = { count = 0, items = ffi.new("int[2]") }
upsets.compare = ffi.cast("int (*)(const void *, const void *)", function()
  upsets.count = upsets.count + 1
  collectgarbage()
  collectgarbage()
  return 0
end)

local Vector
Vector = ffi.metatype("struct { double x, y; }", {
  __add = function(a, b) return Vector(a.x + b.x, a.y + b.y) end,
  __len = function(a, second) return second == nil and a.x * a.y or 0 end,
  __index = { scaled = function(a, by) return Vector(a.x * by, a.y * by) end },
})

---@param value any
---@return boolean
local function is_wide(value) return ffi.istype("int64_t", value) or ffi.istype("uint64_t", value) end

-- The result is small enough that sums of products of two are exact, and so the same in any order.
---@param value any
---@return integer
local function weigh(value)
  local kind = type(value)
  if kind == "string" then return #value * 599 + (value:byte(#value / 2) or 0) * 257 + (value:byte(-1) or 0) end
  if kind == "cdata" and is_wide(value) then return tonumber(value % 1000003) --[[@as integer]] end
  if kind ~= "number" then return value and #kind or value == nil and -1 or -2 end
  if value ~= value then return 7 end
  if value == 0 or value - value ~= 0 then return (value > 0 or 1 / value > 0) and 11 or 13 end
  if value % 1 == 0 and -1e5 < value and value < 1e5 then return value end
  local fraction, exponent = frexp(value)
  return math.fmod(fraction * 2 ^ 53, 1000003) + exponent
end

---@param value any
local function see(value)
  sum = (sum * 31 + weigh(value)) % 2147483647
end

---@param value any
---@param is_nested boolean?
---@return string
local function show(value, is_nested)
  local kind = type(value)
  if kind == "table" and not is_nested then
    local entries = {}
    for key, item in next, value do entries[#entries + 1] = show(key, true) .. "=" .. show(item, true) end
    table.sort(entries)
    return "{" .. table.concat(entries, " ") .. "}"
  end
  if kind == "number" or kind == "string" then return string.format(kind == "number" and "%.17g" or "%q", value) end
  return (kind == "nil" or kind == "boolean" or kind == "cdata" and is_wide(value)) and tostring(value) or kind
end

---@param ... any The arguments of debug.traceback
---@return string
local function trace(...)
  return (debug.traceback(...):gsub("function '[^']*'", "function"):gsub("%[builtin#%d+%]", "[C]"):gsub("0x%x+", ""))
end

local past_locals = { ["nil"] = true, ["(*temporary)"] = true }

---@param level integer
local function see_frame(level)
  local info = debug.getinfo(level + 1, "nlS")
  if info then see_all(info.currentline, info.name, info.namewhat, info.what) end
end

local doom
do
  local function mark() cell.is_finalized = true end
  ---@param weak table
  local function plant(weak)
    weak[1] = {}
    -- Held by a local, or it might be collected before it has its finalizer.
    local proxy = rawget(_G, "newproxy")(true)
    getmetatable(proxy).__gc = mark
  end
  ---@return table
  function doom()
    collectgarbage()
    local weak = setmetatable({}, { __mode = "v" })
    cell.is_finalized = false
    -- On a stack of its own, so that no register here keeps either object alive.
    coroutine.wrap(plant)(weak)
    return weak
  end
end

---@param list table
---@param length integer
---@return boolean
local function is_border(list, length)
  return list[length + 1] == nil and (list[math.max(length, 1)] ~= nil) == (length > 0)
end

-- Weighs every byte, where `see` would only sample them.
---@param text string
---@return integer
local function digest(text)
  local total = #text
  for index = 1, #text do total = (total * 33 + text:byte(index)) % 65521 end
  return total
end

-- New globals, in which the old ones show through.
---@param scale any
---@return table
local function world(scale) return setmetatable({ SCALE = scale }, { __index = _G }) end
rawset(_G, "SCALE", 3)

-- What a message handler is called depends on the bytecode that has failed.
---@param problem any
---@return any
local function blame(problem) return problem end
