-- A vararg parameter reads as a table, whether or not one is made.

local function at(key, ...rest) return rest[key] end
local function total(...rest)
  local sum = 0
  for i = 1, rest.n do sum = sum + rest[i] end
  return sum
end
local function changed(count, ...rest)
  rest.n, rest[2] = count, "new"
  return ...
end
local function whole(...rest) return rest end

local keys, digest = { 1, 3, 4, 0, -1, 2.0, 2.5, "n", "1", true }, {}
for round = 1, 300 do
  for index, key in ipairs(keys) do digest[index] = tostring(at(key, "a", "b", "c")) end
  local list = whole(table.unpack({ 1, nil, 3 }, 1, round % 4))
  assert(list.n == round % 4 and list[1] == (list.n > 0 and 1 or nil) and whole(round, 2)[1] == round)
  assert(total(round, 2, 3) == round + 5 and total() == 0)
  assert(select("#", pcall(changed, round % 5, 1, 2, 3)) == 1 + round % 5)
  assert(select(2, pcall(changed, 1, round, table.unpack(keys, 1, round % 3))) == round)
end
print(table.concat(digest, " "))
print(changed(4, "a", "b", "c"))
print(pcall(changed, -1))
print(pcall(changed, 1.0))

-- The arguments are either in the table or in the stack, never both.
local weak = setmetatable({}, { __mode = "v" })
local function forget(...rest)
  weak[1], rest[1] = rest[1], nil
  collectgarbage()
  return weak[1], (debug.getlocal(1, -1))
end
print(forget({}))
print((function(...rest) return rest.n, debug.getlocal(1, -1) end)("kept"))
print((function(...) return debug.getlocal(1, 1) end)())

collectgarbage("stop")
total(1)
local before = collectgarbage("count")
for i = 1, 20000 do total(i, i, i) end
print("reading makes no table", collectgarbage("count") - before < 200)
