-- A loop that might have appended millions of elements, and ends early by a way that it had not taken, holds no memory for them.
local function kilobytes()
  collectgarbage()
  return collectgarbage "count"
end

local function fill(list, n, most)
  for i = 1, n do
    assert(i <= most)
    list[i] = i * 2
  end
end

for _ = 1, 20 do fill({}, 500, 500) end
local before = kilobytes()
local lists = { {}, {}, {} }
for index, most in ipairs { 3000, 50, 3 } do
  assert(not pcall(fill, lists[index], 4000000, most))
  assert(#lists[index] == most and lists[index][most] == 2 * most and lists[index][most + 1] == nil)
end
assert(kilobytes() - before < 1024)
