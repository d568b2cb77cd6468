-- Bounds checks that are taken out of a loop still catch every key outside the list.
local function sum(list, first, last, step, offset)
  local total = 0
  for index = first, last, step do total = total + (list[index + offset] or 1000) end
  return total
end
local function strict(list, first, last, step, offset)
  local total = 0
  for index = first, last, step do
    total = total + list[offset + index]
    if total > 100 then break end
  end
  return total
end

local list = { 1, 2, 3, 4, 5, 6, 7, 8 }
for _ = 1, 3000 do assert(sum(list, 1, 6, 1, 2) == 33 and strict(list, 8, 2, -2, -1) == 16) end
assert(sum(list, 1, 8, 1, 2) == 2033 and sum(list, 3, -1, -1, 0) == 2006)
assert(not pcall(strict, list, 1, 9, 1, 0) and not pcall(strict, list, 2, 0, -1, 0))
assert(strict({ 60, 70 }, 1, math.maxinteger, 1, 0) == 130)
-- Both ends are in the list, having wrapped round, but the keys between are not.
assert(not pcall(strict, list, math.mininteger, math.maxinteger, 1, math.mininteger + 5))

-- The offset, the list or its size may change after the first iteration.
local function drift(lists, count, change)
  local total, offset, current = 0, 0, lists[1]
  for index = 1, count do
    total = total + current[index + offset]
    offset, current = offset + change, lists[2]
  end
  return total
end
for _ = 1, 3000 do assert(drift({ list, list }, 4, 1) == 16) end
assert(not pcall(drift, { list, list }, 5, 1) and not pcall(drift, { list, { 1, 2 } }, 4, 0))

-- A hook gives a loop so many iterations that its index would go round all the integers. The loop then becomes hot, and
-- has to stop with an error at the end of its list.
for _, case in ipairs({ { 1, -1 }, { 2, -1 }, { 2, math.maxinteger }, { 3, 0x5555555555555555 + 10000 } }) do
  local walk = load([[
    local list, step = ...
    local sum = 0
    for i = 1, #list, step do
      sum = sum + list[i]
    end]])
  local list, last_key = {}, nil
  for i = 1, 60000 do list[i] = i end
  -- Elements that are removed from the end keep their tags, so only the check of bounds tells that they are gone.
  for i = 60000, 50001, -1 do list[i] = nil end
  debug.sethook(function()
    if debug.getinfo(2, "f").func ~= walk or debug.getlocal(2, 7) ~= "i" then return end
    debug.setlocal(2, 5, case[2])
    debug.sethook()
  end, "l")
  assert(not xpcall(walk, function() last_key = select(2, debug.getlocal(2, 7)) end, list, case[1]))
  assert(last_key > 50000 and last_key <= 50003, last_key)
end
