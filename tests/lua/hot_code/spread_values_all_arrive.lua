-- Every consumer of an open list gets all of it, from every producer, when its length changes after the code is hot.
local numbers = { 70, 66, 90, 65, 80, 75, 99, 68, 72, 71, 73, 74, 76, 77, 78, 79, 81, 100 }
local text = "FBZAPKcDHGIJLMNOQd"
local function pass(...) return ... end
local function count(...) return select("#", ...) end
local function highest(n) return n < 3 and 70 or n < 7 and 90 or n < 18 and 99 or 100 end
local proxy = setmetatable({}, { __call = function(_, ...) return count(...) end })

local producers = {
  "...", "pass(...)", "table.unpack(numbers, 1, n)", "text:byte(1, n)", "select(2, pcall(pass, ...))",
}
for _, producer in ipairs(producers) do
  local consume = load(([[
    local numbers, text, pass, count, highest, proxy = ...
    return function(n, ...)
      assert(math.max(0, @) == highest(n) and math.min(200, @) == (n < 2 and 70 or n < 4 and 66 or 65))
      assert(string.char(@) == text:sub(1, n) and select(n, @) == numbers[n])
      assert(#{ 0, @ } == n + 1 and count(assert(true, @)) == n + 1 and proxy(@) == n)
      local first, second = @
      assert(first == 70 and second == (n > 1 and 66 or nil))
      return 0, @
    end]]):gsub("@", producer), producer)(numbers, text, pass, count, highest, proxy)
  for _ = 1, 2100 do consume(2, 70, 66) end
  for n = 1, #numbers do assert(count(consume(n, table.unpack(numbers, 1, n))) == n + 1) end
end

-- A trailing value may select another form of a function.
local function apply(...)
  local list = { 1, 2 }
  table.insert(list, ...)
  return list[1], tonumber("11", select(2, ...)), ("abcdef"):sub(...)
end
for _ = 1, 2100 do apply(1) end
local head, number, slice = apply(1, 4)
assert(head == 4 and number == 5 and slice == "abcd")
