-- A parser that cuts each token off the front of its input.
local size = tonumber(arg[1]) or 1

local tokens = 0
for _ = 1, 12 * size do
  local rest = ("alpha beta 12345 gamma "):rep(1000)
  while #rest > 0 do
    rest, tokens = rest:sub(#rest:match("^%w+%s*") + 1), tokens + 1
  end
end
print(tokens)
