-- Dense float arrays: matrix products and Gaussian elimination with pivoting.
---@param size integer
---@param entry fun(i: integer, j: integer): number
---@return number[][]
local function matrix(size, entry)
  local rows = {}
  for i = 1, size do
    local row = {}
    for j = 1, size do row[j] = entry(i, j) end
    rows[i] = row
  end
  return rows
end

---@param a number[][]
---@param b number[][]
---@return number[][]
local function multiply(a, b)
  return matrix(#a, function(i, j)
    local row, sum = a[i], 0.0
    for k = 1, #row do sum = sum + row[k] * b[k][j] end
    return sum
  end)
end

---@param m number[][]
---@return number
local function log_determinant(m)
  local size, total = #m, 0.0
  for column = 1, size do
    local best = column
    for i = column + 1, size do
      if math.abs(m[i][column]) > math.abs(m[best][column]) then best = i end
    end
    m[column], m[best] = m[best], m[column]
    local pivot = m[column]
    total = total + math.log(math.abs(pivot[column]))
    for i = column + 1, size do
      local row = m[i]
      local factor = row[column] / pivot[column]
      for j = column, size do row[j] = row[j] - factor * pivot[j] end
    end
  end
  return total
end

local total = 0.0
for round = 1, 10 do
  local a = matrix(180, function(i, j) return (i * j + round) % 17 / 17 + (i == j and 20 or 0) end)
  total = total + log_determinant(multiply(a, a))
end
print(string.format("%.5f", total))
