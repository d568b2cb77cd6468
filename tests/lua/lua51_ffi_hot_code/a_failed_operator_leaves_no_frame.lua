-- A message handler seems to have been called by the instruction that has failed on C data.
local ffi = require "ffi"
local cells = ffi.new "int[2]"
local function describe() return debug.getinfo(1, "n").name .. " " .. debug.getinfo(2, "S").what end
local function add(value) return (1LL + value) end
local function store(value) cells[0] = value end
for _, case in ipairs { { add, "__add Lua" }, { store, "__newindex Lua" } } do
  for i = 1, 3000 do case[1](i) end
  assert(select(2, xpcall(case[1], describe, {})) == case[2])
end
