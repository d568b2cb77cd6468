-- Walking memory with pointers: counting lines, reading the fields of records, and scaling samples.
local ffi = require "ffi"

---@alias Pointer any

local rows = {}
for i = 1, 4000 do rows[i] = ("sensor%d,%d,%s\n"):format(i % 97, i * 37 % 2001 - 1000, ("note "):rep(i % 5)) end
local text = table.concat(rows)

---@param p Pointer
---@param stop Pointer
---@return integer
local function count_lines(p, stop)
  local count = 0
  while p < stop do
    if p[0] == 10 then count = count + 1 end
    p = p + 1
  end
  return count
end

---@param p Pointer
---@return Pointer
local function end_of_field(p)
  while p[0] ~= 44 and p[0] ~= 10 do p = p + 1 end
  return p
end

---@param p Pointer
---@return integer
---@return Pointer
local function read_integer(p)
  local value, sign = 0, 1
  if p[0] == 45 then sign, p = -1, p + 1 end
  while p[0] >= 48 and p[0] <= 57 do value, p = value * 10 + p[0] - 48, p + 1 end
  return value * sign, p
end

---@param source Pointer
---@param stop Pointer
---@param target Pointer
---@param gain integer
local function amplify(source, stop, target, gain)
  while source ~= stop do
    target[0] = source[0] * gain
    source, target = source + 1, target + 1
  end
end

local samples, loud, total = ffi.new("int32_t[?]", #rows), ffi.new("int32_t[?]", #rows), 0
for round = 1, 500 do
  local p = ffi.cast("const char *", text)
  local stop = p + #text
  for index = 0, count_lines(p, stop) - 1 do
    local comma = end_of_field(p)
    total = total + #ffi.string(p, comma - p)
    samples[index], p = read_integer(comma + 1)
    p = end_of_field(p + 1) + 1
  end
  for gain = 1, 20 do
    amplify(samples + 0, samples + #rows, loud + 0, gain)
    total = total + loud[round]
  end
end
print(total)
