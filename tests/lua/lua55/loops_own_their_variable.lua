-- The first variable of a loop is the loop's own index or control value. Only the debug library can change it.
local function set_local(name, value)
  for index = 1, 20 do
    if debug.getlocal(2, index) == name then return debug.setlocal(2, index, value) end
  end
end

local function run()
  local log = {}
  for i = 10, 1, -4 do log[#log + 1] = i end
  for x = 0.5, 2 do log[#log + 1] = x end
  for i = math.maxinteger - 1, math.maxinteger do log[#log + 1] = (function() return i end)() end
  log[#log + 1] = "| the count stays:"
  for i = 1, 4 do
    log[#log + 1] = i
    if i == 2 then set_local("i", 10) end
  end
  for i = 1, 7, 2 do
    log[#log + 1] = i
    if i == 3 then debug.setupvalue(function() return i end, 1, 100) end
  end
  log[#log + 1] = "| next goes on from the new key:"
  for k, v in pairs { "a", "b", "c", "d" } do
    log[#log + 1] = v
    if k == 1 then set_local("k", 3) end
  end
  for k, v in pairs { "a", "b", "c", "d" } do
    log[#log + 1] = v
    if k == 1 then debug.setupvalue(function() return k end, 1, 2) end
  end
  log[#log + 1] = "| pairs closes:"
  local closing = setmetatable({}, { __close = function(...) log[#log + 1] = select("#", ...) end })
  for _, v in pairs(setmetatable({}, { __pairs = function() return next, { "x", "y" }, nil, closing end })) do
    log[#log + 1] = v
    break
  end
  return table.concat(log, " ")
end

local first = run()
print(first)
for _ = 1, 200 do assert(run() == first) end

local sum, list = 0, {}
for i = 1, 5000 do list[i] = i % 3 == 0 and i + 0.5 or i end
for i = 1, #list do sum = sum + list[i] end
for k, v in pairs(list) do sum = sum + k * v end
for k, v in ipairs(list) do sum = sum - k + v end
print(sum)
