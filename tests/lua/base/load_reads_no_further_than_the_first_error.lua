local calls = 0
local chunk, message = load(function() calls = calls + 1 return "x = = " end, "=endless")
assert(chunk == nil and message == "endless:1: unexpected symbol near '='" and calls == 1)

-- A piece is asked for only when a token might go on in it.
local pieces = { "ret", "urn 1", "2 .", ". 'a", "b' --[", "[ ]] " }
calls = 0
assert(load(function() calls = calls + 1 return pieces[calls] end)() == "12ab" and calls == 7)

-- The reader's error wins, even in the middle of a token.
calls = 0
chunk, message = load(function() calls = calls + 1 return calls == 1 and "return 'a" or error("spoilt") end)
assert(chunk == nil and message:find("spoilt"))

-- A reader may collect, and load something else.
calls = 0
chunk = load(function()
  calls = calls + 1
  collectgarbage()
  return pieces[load("return " .. calls)()]
end)
assert(chunk() == "12ab")

-- Open syntax counts toward the limit on nested calls.
local function nest()
  local is_first = true
  return load(function()
    if not is_first then return assert(nest()) end
    is_first = false
    return "return " .. ("("):rep(60)
  end)
end
chunk, message = nest()
assert(chunk == nil and message:find("overflow"))
