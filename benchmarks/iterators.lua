-- Closures: pipelines of iterators, composed functions and counters, made afresh for each round.
---@alias Source fun(): integer?
---@alias Transform fun(x: integer): integer

---@param limit integer
---@return Source
local function range(limit)
  local n = 0
  return function()
    n = n + 1
    if n <= limit then return n end
  end
end

---@param source Source
---@param transform Transform
---@return Source
local function map(source, transform)
  return function()
    local value = source()
    if value then return transform(value) end
  end
end

---@param source Source
---@param accepts fun(x: integer): boolean
---@return Source
local function filter(source, accepts)
  return function()
    for value in source do
      if accepts(value) then return value end
    end
  end
end

---@param source Source
---@param total integer
---@param combine fun(total: integer, x: integer): integer
---@return integer
local function fold(source, total, combine)
  for value in source do total = combine(total, value) end
  return total
end

---@param f Transform
---@param g Transform
---@return Transform
local function compose(f, g) return function(x) return f(g(x)) end end
---@param n integer
---@return Transform
local function adder(n) return function(x) return x + n end end

local total = 0
for round = 1, 70000 do
  local squares = map(range(50), compose(function(x) return x * x end, adder(round % 7)))
  local chosen = filter(squares, function(x) return x % 3 ~= round % 3 end)
  total = total + fold(chosen, 0, function(sum, x) return sum + x end)
end
print(total)
