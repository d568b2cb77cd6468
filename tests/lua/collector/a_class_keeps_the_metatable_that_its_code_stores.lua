-- `setmetatable(object, { __index = Class })` stores one metatable that the class's objects share. Optimized code has that
-- as a constant, so it must outlive every phase of a collection in which the code can still run.

collectgarbage("incremental")

-- Code is dropped as the list of functions is swept. Many of them make that take several steps.
local ballast = {}
for i = 1, 3000 do ballast[i] = load("return " .. i) end

local function hot_constructor()
  local Class = { name = "point" }
  local new = load([[local Class = ...
    return function() local made = setmetatable({}, { __index = Class }) return made end]])(Class)
  for _ = 1, 5000 do pcall(new) end
  return new
end

local function reuse_free_memory()
  local junk = {}
  for i = 1, 5000 do junk[i] = { y = i } end
  return junk
end

-- After an object has been asked for its metatable.
for steps = 0, 12 do
  local new = hot_constructor()
  getmetatable(new())
  collectgarbage("stop")
  local has_ended = false
  for _ = 0, steps do has_ended = has_ended or collectgarbage("step", 0) end
  local kept = new()
  for _ = 1, 1000 do has_ended = has_ended or collectgarbage("step", 0) end
  reuse_free_memory()
  assert(kept.name == "point")
  collectgarbage("restart")
  collectgarbage()
end

-- When only a finalizer reaches the class.
local kept
coroutine.wrap(function()
  local new = hot_constructor()
  setmetatable({}, { __gc = function() kept = new() end })
end)()
collectgarbage("stop")
for _ = 1, 10000 do
  if collectgarbage("step", 0) and kept then break end
end
collectgarbage()
reuse_free_memory()
assert(kept.name == "point" and #ballast == 3000)
