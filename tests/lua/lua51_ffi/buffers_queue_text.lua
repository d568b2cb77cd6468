local buffer = require "string.buffer"
local function show(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))) end
  print((table.concat(parts, " "):gsub("0x%x%x%x%x%x%x%x%x%x+", "ADDRESS"):gsub("[%w_]+%.lua:%d+: ", "")))
end
local function try(action) show(pcall(action)) end
local queue = buffer.new()
show(queue:put("ab", 1.5, 2 ^ 63, setmetatable({}, { __tostring = function() return 7 end })):putf("%3d|%s", 4, "x"), #queue)
show(queue:get(1, 2, 0))
show(queue:skip(3):tostring(), queue .. 1, "<" .. queue .. ">", queue:get(), #queue, getmetatable(queue), type(queue))
show(queue:set "borrowed":skip(3):put("!", buffer.new():put "?"), queue:get(2))
show(#queue:reset(), #queue:put "x":free())
for round = 1, 3000 do queue:put(round, ","):skip(3) end
show(#queue, queue:get(12))
io.write(queue:set "error 'loaded'", "\n")
try(load(queue))
try(function() queue:put(queue) end)
try(function() queue:put {} end)
try(function() queue:skip(-1) end)
try(function() queue:set(1) end)
try(function() queue.get "x" end)
try(function() buffer.new { dict = { 1 } } end)

local ffi = require "ffi"
local space, room = queue:free():reserve(33)
ffi.copy(space, "written", 7)
show(room, queue:commit(5):putcdata(space, 2LL), ffi.string(queue:ref()), ffi.string(queue, 3))
show(queue:set(ffi.new("char[4]", "own"), 3):put "ed")
try(function() queue:commit(1000) end)
