-- Helpers for scripts that are checked against their `.out` file. `show(f, ...)` prints what a call gives or raises.
local function literal(value)
  local kind = type(value)
  if kind == "string" then
    return '"' .. value:gsub("[%c\128-\255]", function(c) return "\\" .. c:byte() end) .. '"'
  elseif kind == "number" or kind == "boolean" or kind == "nil" then
    return value ~= value and "nan" or tostring(value)
  end
  return kind
end

local function render(ok, ...)
  local values = { n = select("#", ...), ... }
  for i = 1, values.n do values[i] = literal(values[i]) end
  return (ok and "" or "error ") .. table.concat(values, ", ")
end

local function outcome(f, ...) return render(pcall(f, ...)) end

-- Folds many outcomes into one number, printed a batch at a time so that a difference can be found.
local function digest(batches, size, produce)
  for batch = 1, batches do
    local sum = 0
    for _ = 1, size do
      local text = produce()
      for i = 1, #text do sum = sum * 31 + text:byte(i) end
    end
    print(batch, sum)
  end
end

return { show = function(...) print(outcome(...)) end, outcome = outcome, digest = digest }
