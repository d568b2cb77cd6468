local new, clear = require("table.new"), require("table.clear")

local histories = {
  -- A quarter of its keys is enough for an array, and key 0 counts.
  function(v) local t = {} t[1] = v t[4] = v return #t end,
  function(v) local t = {} t[0] = v t[4] = v return #t end,
  function(v) local t = {} t[4] = v t[1] = v return #t end,
  -- The search starts from the end each time.
  function(v) local t = {} for i = 1, 13 do t[#t + 1] = v end t[12], t[3] = nil return #t, #t end,
  -- Storing nil makes the table grow too.
  function(v, none) local t = { v, none, v } local before = #t t[4] = none return before, #t end,
  -- The results of a last call get an element to spare.
  function(v, none) return #{ unpack({ v, none, v }, 1, 3) }, #{ v, none, v } end,
  function(v) local t = new(8, 0) t[8] = v return #t end,
  function(v) local t = new(0, 8) t[2] = v return #t end,
  function(v) local t = {} for i = 1, 16 do t[i] = v end clear(t) t[16] = v return #t end,
  function(v) local t = { a = v, b = v } clear(t) t[2] = v local first = #t t[3] = v t[4] = v return first, #t end,
}

for _, history in ipairs(histories) do
  local first = table.concat({ history(true) }, " ")
  print(first)
  for _ = 1, 50 do assert(table.concat({ history(true) }, " ") == first) end
end
