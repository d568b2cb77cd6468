-- A closure that optimized code does not allocate behaves as one that it does, however late it comes to be seen.
local ROUNDS, LATE = 5000, 4990

local function counter(count)
  return function() count = count + 1; return count end, function() return count end
end

-- Two closures share a closed variable, before and after either escapes.
local kept
for round = 1, ROUNDS do
  local bump, read = counter(round)
  bump()
  if round == LATE then kept = read end
  bump()
  assert(read() == round + 2)
end
assert(kept() == LATE + 2)

-- An open variable is the same whether a closure or its own function assigns to it.
local function total(list, round)
  local sum = 0
  local function add(value) sum = sum + value end
  for index, value in ipairs(list) do
    add(value)
    if round == LATE and index == 2 then kept = add end
    sum = sum * 2
  end
  return sum, function() return sum end
end
for round = 1, ROUNDS do
  local sum, read = total({ 1, 2, round }, round)
  assert(sum == (8 + round) * 2 and read() == sum)
  if round == LATE then
    kept(1)
    assert(read() == sum + 1)
  end
end

-- Each iteration has a variable of its own.
local readers = {}
for round = 1, ROUNDS do
  local own = round
  local function read() return own end
  if round > LATE then readers[#readers + 1] = read end
  own = read() + 1
end
assert(readers[1]() == LATE + 2 and readers[2]() == LATE + 3)

-- A running closure has one identity, and its line in a traceback.
local function identify(round)
  if round == LATE - 1 then assert(debug.traceback():find("lua:56: in local 'inner'", 1, true)) end
  return round == LATE and debug.getinfo(2, "f").func
end
for round = 1, ROUNDS do
  local function inner()
    return (identify(round))
  end
  assert((inner() == inner) == (round == LATE))
end

-- An error closes the variables of closures that are found only afterwards.
local function fail_late(round)
  local box, value = {}, round
  local ok = pcall(function()
    local inner = value
    box.read = function() return inner end
    inner = inner + 1
    if round == LATE then error() end
  end)
  return ok, box.read()
end
for round = 1, ROUNDS do
  local ok, value = fail_late(round)
  assert(ok == (round ~= LATE) and value == round + 1)
end

-- So does a suspended coroutine's.
local thread = coroutine.create(function()
  for round = 1, ROUNDS do
    local value = round
    local function read() return value end
    coroutine.yield()
    value = value + 1
    assert(read() == round + 1)
  end
end)
for _ = 1, LATE do assert(coroutine.resume(thread)) end
local _, read = debug.getlocal(thread, 1, 6)
assert(read() == LATE and coroutine.resume(thread) and read() == LATE + 1)
