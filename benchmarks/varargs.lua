-- Variable arguments and results: select, packing, unpacking, forwarding and partial application.
local unpack = table.unpack or unpack ---@diagnostic disable-line: deprecated

---@param ... integer
---@return integer
local function sum(...)
  local total = 0
  for i = 1, select("#", ...) do total = total + select(i, ...) end
  return total
end

---@param first integer
---@param ... integer
---@return integer
local function largest(first, ...)
  for _, value in ipairs({ ... }) do
    if value > first then first = value end
  end
  return first
end

---@param first integer?
---@param ... integer
---@return integer? first
---@return integer? ...
local function doubled(first, ...)
  if first then return first * 2, doubled(...) end
end

---@param f fun(...: integer): integer
---@param first integer
---@return fun(...: integer): integer
local function bind(f, first) return function(...) return f(first, ...) end end

local listeners = { sum, largest, bind(sum, 10), bind(bind(largest, 3), 500) }
---@param ... integer
---@return integer
local function emit(...)
  local total = 0
  for i = 1, #listeners do total = total + listeners[i](...) end
  return total
end

local total, samples = 0, { 4, 8, 15, 16, 23, 42 }
for i = 1, 170000 do
  total = total + emit(i % 1000) + emit(doubled(1, i % 9, 3)) + emit(unpack(samples, 1, i % 6 + 1))
end
print(total)
