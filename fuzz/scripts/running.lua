-- Gives a function that runs fuzzed code. That code may change any global, so everything needed here is in a local.

local sethook, traceback, error = debug.sethook, debug.traceback, error
local create, resume, close, running = coroutine.create, coroutine.resume, coroutine.close, coroutine.running

local function do_nothing() end

rawset(_G, "debug", { traceback = traceback })
rawset(_G, "print", do_nothing)
rawset(_G, "warn", do_nothing)
package.loaded.debug = debug

-- Fuzzed code must find no way to files or processes.
assert(not (io or dofile or loadfile or os.execute or os.remove or package.loadlib or pcall(require, "ffi")))

local closable = setmetatable({}, { __close = do_nothing })

--- The first round gives the optimizer its feedback, and the others run what it makes of that.
---@param main function
---@param most_instructions integer|nil For each round
---@return boolean has_ended Whether every round has ended within that limit
return function(main, most_instructions)
  local own_thread, has_ended = running(), true
  local function stop()
    -- In Lua 5.1 one hook serves every coroutine.
    if running() == own_thread then return end
    has_ended = false
    error("too long")
  end
  for _ = 1, 3 do
    local thread = create(main)
    if most_instructions then sethook(thread, stop, "", most_instructions) end
    if not resume(thread, closable, 2) then
      local _ = traceback(thread)
      if close then close(thread) end
    end
    sethook()
  end
  return has_ended
end
