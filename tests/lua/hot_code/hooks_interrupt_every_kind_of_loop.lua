-- A hook that is set while a loop of any form is hot fires in that loop, and its error ends it.
local function forever() return 1 end
local loops = {
  function(tick) while true do tick() end end,
  function(tick) repeat tick() until false end,
  function(tick) for _ = 1, math.maxinteger do tick() end end,
  function(tick) for _ = 0.5, math.huge do tick() end end,
  function(tick) for _ in forever do tick() end end,
  function(tick)
    ::again::
    tick()
    goto again
  end,
  function(tick)
    local function spin()
      tick()
      return spin()
    end
    spin()
  end,
  function(tick)
    local object = setmetatable({}, { __index = function() tick() end })
    while not object.done do end
  end,
}
local function stop() error("stopped", 0) end
for _, mask in ipairs({ "", "l" }) do
  for index, loop in ipairs(loops) do
    local ticks, thread = 0, coroutine.create(loop)
    local function tick()
      ticks = ticks + 1
      if ticks == 6000 then debug.sethook(thread, stop, mask, mask == "" and 50 or 0) end
      assert(ticks < 6050, "the hook has not fired")
    end
    local ok, message = coroutine.resume(thread, tick)
    assert(not ok and message == "stopped" and ticks >= 6000, index)
  end
end

-- The hook may be set from outside, while the hot frame is suspended.
local thread = coroutine.create(function()
  for i = 1, 1e7 do
    if i % 1000 == 0 and i <= 9000 then coroutine.yield() end
  end
end)
for _ = 1, 9 do coroutine.resume(thread) end
debug.sethook(thread, stop, "", 100)
assert(select(2, coroutine.resume(thread)) == "stopped")
