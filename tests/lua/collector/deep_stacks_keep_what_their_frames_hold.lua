-- A deep stack is scanned in pieces, and its waiting frames only once. They may still change, or be replaced by others.
local seed = 1
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local function churn()
  local junk = {}
  for index = 1, 300 do junk[index % 10 + 1] = { index, tostring(index) } end
  collectgarbage("step")
end

local setters, turns = {}, 0
local function descend(level, target, ...)
  local own, captured = { level }, { level }
  setters[level] = function() captured = { level } end
  if level < target then
    descend(level + 1, target, own)
  else
    setters[random(level)]()
    -- The third variable of some frame far below is `own`.
    local distance = random(level)
    local name, old = debug.getlocal(distance, 3)
    if name == "own" then debug.setlocal(distance, 3, { old[1] }) end
    churn()
  end
  -- Part of the way back up, go down again.
  if turns > 0 and random(150) == 1 then
    turns = turns - 1
    descend(level + 1, level + random(300), own)
  end
  assert(own[1] == level and captured[1] == level and (level == 1 or (...)[1] == level - 1))
end

for _, mode in ipairs { "incremental", "generational" } do
  collectgarbage(mode, 0, 0, 4)
  turns = 40
  descend(1, 1500)
  turns = 20
  coroutine.wrap(descend)(1, 1000)
end
