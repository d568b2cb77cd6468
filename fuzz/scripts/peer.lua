-- Runs on a dialect's own implementation. It receives a script that gives a function, and then pairs of arguments for
-- that function, whose results it sends back. Each string comes after a line with its length.

-- LuaJIT's compiled code sometimes disagrees with its interpreter.
if package.loaded.jit then package.loaded.jit.off() end

---@return string
local function receive()
  local length = tonumber(io.read()) or os.exit(0)
  return length == 0 and "" or io.read(length)
end

local answer = assert(load(receive(), "@script"))()
while true do
  local kind = receive()
  local results = answer(kind, receive())
  io.write(#results, "\n", results)
  io.flush()
end
