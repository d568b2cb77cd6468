-- Gives a function that decodes a fuzzed string with string.buffer. It fails if that takes more memory than the string's
-- length warrants, or gives a value that does not survive another round.

local buffer = require "string.buffer"
require "ffi"

local BYTES_PER_BYTE, SPARE_BYTES = 200, 4096
local queue = buffer.new { dict = { "name", "size" }, metatable = { {} } }

--- A text that is the same for equal values, whatever the order of their keys.
---@param value string|number|boolean|table|userdata|nil C data too
---@return string
local function describe(value)
  if type(value) ~= "table" then return type(value) .. tostring(value) end
  local entries = {} ---@type string[]
  for key, item in pairs(value) do entries[#entries + 1] = describe(key) .. "=" .. describe(item) end
  table.sort(entries)
  return (getmetatable(value) and "<" or "{") .. table.concat(entries, ",") .. "}"
end

---@param input string
return function(input)
  collectgarbage "stop"
  local before = collectgarbage "count"
  local is_valid, value = pcall(queue.decode, queue:set(input))
  assert(1024 * (collectgarbage "count" - before) <= BYTES_PER_BYTE * #input + SPARE_BYTES, "too much memory")
  collectgarbage "restart"
  if is_valid then
    assert(describe(queue:reset():encode(value):decode()) == describe(value) and #queue == 0, "changed by encoding")
  else
    assert(type(value) == "string" and queue:tostring() == input, "consumed by an error")
  end
end
