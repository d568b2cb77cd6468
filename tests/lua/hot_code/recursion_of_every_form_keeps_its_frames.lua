-- Deep recursion keeps each frame's values as the stack grows, whatever the form of the call, and an overflow leaves
-- the functions usable.
local forms, object = {}, {}
function forms.floats(n)
  if n == 0 then return 0 end
  local half = n / 2
  return forms.floats(n - 1) + half + half
end
function forms.varargs(n, ...)
  if n == 0 then return 0 end
  return forms.varargs(n - 1, n, true) + n + (... and ... - n - 1 or 0)
end
function forms.captured(n)
  if n == 0 then return 0 end
  local sum = 0
  local function add(amount) sum = sum + amount end
  add(forms.captured(n - 1))
  return sum + n
end
function forms.tables(n)
  if n == 0 then return 0 end
  local box = { value = n }
  return forms.tables(n - 1) + box.value
end
function forms.callable(n) return n == 0 and 0 or object(n - 1) + n end
setmetatable(object, { __call = function(_, n) return forms.callable(n) end })

for _, name in ipairs({ "floats", "varargs", "captured", "tables", "callable" }) do
  for _ = 1, 220 do assert(forms[name](10) == 55) end
  assert(coroutine.wrap(forms[name])(3000) == 3000 * 3001 // 2, name)
end

-- Wide frames reach the limit in few calls.
local wide = load("local function wide(n, ...) if n == 0 then return 0 end return 1 + wide(n - 1"
  .. (", 0"):rep(200) .. ") end return wide")()
for _ = 1, 220 do assert(wide(10) == 10) end
local ok, message = xpcall(wide, function(cause) return "handled " .. cause end, -1)
assert(not ok and message:find("^handled .*stack overflow"))
assert(wide(100) == 100)
