-- Each step looks at the running stack again, which may be more work than a step is given.
collectgarbage("incremental", 200, 4, 1)
collectgarbage("stop")
local function descend(levels)
  if levels > 0 then return descend(levels - 1) + 1 end
  collectgarbage()
  local steps = 0
  repeat
    steps = steps + 1
    assert(steps < 1e6)
  until collectgarbage("step")
  return 0
end
assert(descend(0) == 0 and descend(300) == 300)
