-- In incremental mode, programs wait for a full cycle by waiting for a finalizer.
collectgarbage("incremental")
local function wait_for_cycle()
  local finished = false
  setmetatable({}, { __gc = function() finished = true end })
  repeat local _ = {} until finished
end

local old = {}
local weak = setmetatable({ old }, { __mode = "v" })
collectgarbage()
old = nil
wait_for_cycle()
wait_for_cycle()
assert(weak[1] == nil)
