local show = require("show").show
local function run(action)
  local log, backing = {}, { "a", "b", "c", "d" }
  show(action, setmetatable({}, {
    __index = function(_, index) log[#log + 1] = "get" .. index; return backing[index] end,
    __newindex = function(_, index, value) log[#log + 1] = "set" .. index; backing[index] = value end,
    __len = function() return #backing end,
  }))
  local plain = { "a", "b", "c", "d" }
  pcall(action, plain)
  assert(table.concat(plain) == table.concat(backing))
  print(table.concat(log, " "), table.concat(plain))
end
for position = 0, 6 do
  run(function(list) return table.insert(list, position, "x") end)
  run(function(list) return table.remove(list, position) end)
end
run(function(list) table.move(list, 1, 3, 2) end)
run(function(list) table.move(list, 2, 4, 1) end)
run(function(list) return table.unpack(table.move(list, 1, 4, 1, {})) end)
run(function(list) return table.concat(list, ", ", 2) end)
run(function(list) return table.concat(list, "", 4, 5) end)
run(function(list) return table.unpack(list, 3, 5) end)
show(table.unpack, {}, 1, 1e7)
show(table.insert, {}, 1, 2, 3)
show(table.move, {}, 1, math.maxinteger, 2)
show(function() return table.pack(nil, nil).n end)
