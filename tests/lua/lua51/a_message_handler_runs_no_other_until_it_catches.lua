-- While a message handler runs, an error in its thread goes to no handler. Catching one ends that.
local function tag(message) return "tagged " .. message end
local function nested() return select(2, xpcall(error, tag, "inner", 0)) end
local function in_handler(action)
  return select(2, xpcall(error, action, "outer", 0))
end

assert(in_handler(nested) == "error in error handling")
assert(in_handler(function() nested() return nested() end) == "tagged inner")
assert(in_handler(function() pcall(error) return nested() end) == "tagged inner")
assert(in_handler(function() pcall(type, 1) return nested() end) == "error in error handling")
assert(in_handler(function() return coroutine.wrap(nested)() end) == "tagged inner")
assert(in_handler(function() coroutine.wrap(nested)() return nested() end) == "error in error handling")
assert(nested() == "tagged inner")

local calls = 0
assert(in_handler(function(message)
  calls = calls + 1
  pcall(error)
  return calls < 3 and error("again", 0) or message
end) == "again" and calls == 3)
