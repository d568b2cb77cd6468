-- Counts the runs of each line with a hook, as a coverage tool does.
local scale = tonumber(arg and arg[1]) or 1

---@param n integer
---@return integer
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local files, checksum = {}, 0
debug.sethook(function(_, line)
  local source = debug.getinfo(2, "S").source
  files[source] = files[source] or {}
  files[source][line] = (files[source][line] or 0) + 1
end, "l")
for _ = 1, 4 * scale do checksum = checksum + fibonacci(20) end
debug.sethook()
for line, count in pairs(select(2, next(files))) do checksum = checksum + line * count end
print(checksum)
