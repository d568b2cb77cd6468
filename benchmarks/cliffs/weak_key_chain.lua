-- A chain of weak keys, each the value of the one before, stored in a shuffled order. The argument multiplies the size.
local count = 3000 * (tonumber(arg[1]) or 1)

---@return table links
---@return table first
local function build()
  local links, keys, order, seed = setmetatable({}, { __mode = "k" }), {}, {}, 1
  for index = 1, count + 1 do keys[index], order[index] = {}, index end
  for index = count, 1, -1 do
    seed = seed * 16807 % 2147483647
    local other = seed % index + 1
    order[index], order[other] = order[other], order[index]
    links[keys[order[index]]] = keys[order[index] + 1]
  end
  return links, keys[1]
end
local links, key = build()
for _ = 1, 5 do collectgarbage() end
local length = 0
while links[key] do key, length = links[key], length + 1 end
print(length)
