-- Backtracking takes each key out of a set while it traverses the rest. No traversal may miss one that came back.
local function arrangements(set, depth, between)
  if depth == 0 then return 1 end
  local count = 0
  for key in pairs(set) do
    set[key] = nil
    count = count + arrangements(set, depth - 1, between)
    between(set)
    set[key] = true
  end
  return count
end

local function take_all_out_and_back(set)
  local keys = {}
  for key in pairs(set) do keys[#keys + 1], set[key] = key, nil end
  assert(next(set) == nil)
  for _, key in ipairs(keys) do set[key] = true end
end

local makers = { function(i) return i end, function(i) return i * 1000 end, function(i) return "key" .. i end }
for _, make in ipairs(makers) do
  for _, size in ipairs { 5, 17, 40 } do
    local set = {}
    for i = 1, size do set[make(i)] = true end
    assert(arrangements(set, 2, type) == size * (size - 1))
    -- A collection here would let PUC Lua move the strings.
    collectgarbage "stop"
    assert(arrangements(set, 2, take_all_out_and_back) == size * (size - 1))
    collectgarbage "restart"
  end
end

if not pcall(require, "table.new") then return end
local set, keys = {}, {}
for i = 1, 12 do keys[i] = {} set[keys[i]] = true end
assert(arrangements(set, 2, function() collectgarbage() end) == 12 * 11)
