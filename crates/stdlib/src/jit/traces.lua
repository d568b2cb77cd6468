-- `jit.v` and `jit.dump`, which log LuaJIT's traces. There are none here, so a log that is asked for stays empty.
local is_dump = ... == "dump"

---@param first string? For `jit.v`, the name of the log. For `jit.dump`, its options.
---@param second string? For `jit.dump`, the name of the log.
local function start(first, second)
  local name = first
  if is_dump then name = second end
  name = name or os.getenv(is_dump and "LUAJIT_DUMPFILE" or "LUAJIT_VERBOSEFILE")
  if name and name ~= "-" then assert(io.open(name, "w")):close() end
end

return { on = start, start = start, off = function() end }
