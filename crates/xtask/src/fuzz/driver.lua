-- Reads inputs from standard input, each after its four-byte length, and prints a line of results for each.
-- The environment variable TARGET says what the inputs are.

---@type string[]
local line

---@param ... string|number|boolean|nil
local function record(...)
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    line[#line + 1] = value ~= value and "nan" or string.format("%q", value):gsub("\n", "n")
  end
end

local targets = {}

local subjects = { "", "hello world", "key=value, (a(b)c) 12", "aaab\0\200]%" }

---@param pattern string
function targets.patterns(pattern)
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

local values = { 0, -1, 65, 1 << 40, math.mininteger, 0.1, -2.5e300, 3.0, math.huge, "text", "12", "a\0b", true }

---@param format string
function targets.format(format)
  -- %p shows an address.
  local note = format:find("p", 1, true) and function() end or record
  for _, value in ipairs(values) do note(pcall(string.format, format, value, value, value)) end
end

local data = "\1\0\0\0\0\0\0\0\3abc\0\255\255\255\255\255\255\255\127\0\0\0\0\0\0\0\0\128\2xy"

---@param format string
function targets.pack(format)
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

local closable = setmetatable({}, { __close = function() end })

---@param chunk string
function targets.bytecode(chunk)
  local main = assert(load(chunk, "=chunk", "b", {}))
  for _ = 1, 3 do
    local thread = coroutine.create(main)
    -- In Lua 5.1 one hook serves every coroutine.
    debug.sethook(thread, function() assert(coroutine.running() ~= thread, "too long") end, "", 500)
    if not coroutine.resume(thread, closable, 2) then
      local _ = debug.traceback(thread)
      if coroutine.close then coroutine.close(thread) end
    end
    debug.sethook()
  end
end

local target = targets[os.getenv("TARGET")]
for length in io.stdin:lines(4) do
  local low, middle, high = length:byte(1, 3)
  local input = io.read(low + 256 * (middle + 256 * high)) or ""
  line = {}
  if target ~= targets.bytecode then record(input) end
  target(input)
  print(table.concat(line, " "))
end
