-- Each case runs hot on its first argument, and then meets the others.
local function check(name, case, usual, ...)
  for _ = 1, 2100 do case(usual) end
  for _, argument in ipairs { usual, ... } do
    for _ = 1, 40 do pcall(case, argument) end
    print(name, select(2, pcall(case, argument)))
  end
end

local positions = { 2.5, 0.5, -1.5, 4 * 0.5, 4294967298, -4294967295, 2 ^ 31, 1 / 0, 0 / 0, "2" }
check("sub", function(at) return ("abcd"):sub(1, at), ("abcd"):sub(at, at), (("abcd"):sub(at)) end, 2, unpack(positions))
check("float sub", function(at) return (("abcd"):sub(at, 3)) end, 1.5, unpack(positions))
check("byte", function(at) return ("abcd"):byte(at), select("#", ("abcd"):byte(at)) end, 2, unpack(positions))
check("char", function(code) return (string.char(code)) end, 65, 65.9, 4294967361, -1)
check("select", function(at) return (select(at, "a", "b", "c")) end, 2 * 1.0, unpack(positions))

local loud = { __index = function() return "inherited" end, __newindex = error, __len = error, __pairs = error }
local lists = { setmetatable({ 1, 2 }, loud), {}, setmetatable({}, loud), "text" }
check("ipairs", function(list)
  local count = 0
  for _ in ipairs(list) do count = count + 1 end
  for _ in pairs(list) do count = count + 1 end
  return count
end, { 1, 2, 3 }, unpack(lists))
check("unpack", function(list) return table.getn(list), unpack(list) end, { 1, 2, 3 }, unpack(lists))
check("remove", function(list)
  local count = select("#", table.remove(list))
  if count > 0 then table.insert(list, count) end
  return count, #list
end, { 1, 2, 3 }, unpack(lists))
check("next", function(key) return next({ "a", "b" }, key) end, 1, 2 * 0.5, 2)
check("text", function(value) return tostring(value), tonumber(value) end, 1, 2 ^ 53, 1e15, -0.5 * 0, "0x10")

local function fail(value) return assert(value, "blames the caller") end
check("tail call", function(value)
  local result = fail(value)
  return result
end, true, false)
local function caller_line() return pcall(debug.getinfo, 2, "l") end
check("tail pcall", function()
  local _, info = caller_line()
  return info.currentline
end, true)
