-- Gives a function that passes a fuzzed string to library functions, and describes their results, a line for each call.
-- It runs in every dialect, on Gibbous and on its peers.

---@type string[]
local lines

---@param ... string|number|boolean|table|nil
local function record(...)
  local words = {} ---@type string[]
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if value ~= value then
      words[i] = "nan"
    elseif type(value) == "table" then
      words[i] = "table"
    elseif type(value) == "number" then
      words[i] = string.format("%s=%a", value, value)
    else
      words[i] = string.format("%q", value):gsub("\n", "n")
    end
  end
  lines[#lines + 1] = table.concat(words, " ")
end

local kinds = {}

local subjects = { "", "hello world", "key=value, (a(b)c) 12", "aaab\0\200]%" }

---@param pattern string
function kinds.pattern(pattern)
  -- Each further repetition multiplies the time that backtracking may rightly take.
  if select(2, pattern:gsub("[*+?-]", "")) > 5 then return end
  for _, subject in ipairs(subjects) do
    record(pcall(string.find, subject, pattern))
    record(pcall(string.match, subject, pattern, -5))
    record(pcall(string.gsub, subject, pattern, "<%0%1>"))
    record(pcall(string.gsub, subject, "(l)(%a)", pattern))
    record(pcall(function()
      for first, second in subject:gmatch(pattern) do record(first, second) end
    end))
  end
end

local least = math.mininteger or -2 ^ 63
local values = { 0, -1, 65, 1099511627776, least, 0.1, -2.5e300, 3.0, math.huge, "text", "12", "a\0b", true }

---@param format string
function kinds.format(format)
  -- %p shows an address.
  local note = format:find("p", 1, true) and function() end or record
  for _, value in ipairs(values) do note(pcall(string.format, format, value, value, value)) end
end

local data = "\1\0\0\0\0\0\0\0\3abc\0\255\255\255\255\255\255\255\127\0\0\0\0\0\0\0\0\128\2xy"

---@param format string
function kinds.pack(format)
  if not string.pack then return end
  record(pcall(string.packsize, format))
  record(pcall(string.unpack, format, data))
  record(pcall(string.unpack, format, data, -9))
  -- A long field is valid, and merely large.
  if format:find("c%d%d%d%d") then return end
  for _, value in ipairs(values) do
    local ok, packed = pcall(string.pack, format, value, value, value, value)
    record(ok, packed)
    if ok then record(pcall(string.unpack, format, packed)) end
  end
end

---@param format string
function kinds.date(format)
  -- How wide a field LuaJIT allows depends on what the program has done before.
  local note = format:find("%d%d%d") and function() end or record
  for _, time in ipairs { 0, 951827696, -4000000000 } do note(pcall(os.date, format, time)) end
end

---@param numeral string
function kinds.numeral(numeral)
  record(tonumber(numeral))
  for _, base in ipairs { 2, 10, 16, 36 } do record(tonumber(numeral, base)) end
  record(pcall(function() return numeral * 1 end))
  record(pcall(string.format, "%d", numeral))
end

---@param kind string
---@param input string
---@return string
return function(kind, input)
  lines = {}
  kinds[kind](input)
  return table.concat(lines, "\n")
end
