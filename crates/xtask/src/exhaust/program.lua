-- Runs out of memory twice, in ways that its argument seeds, and checks that the state still works after each.
-- It prints its plan first, and "recovered" last.
math.randomseed(math.tointeger(...) or 0)

-- A way is the body of a loop that never ends. `i` counts the rounds, `n` is a seeded size, `keep` is a table that stays
-- reachable, and `last` is what the way left there in the round before.
---@type string[]
local ways = {
  -- Tables
  "last = { last }",
  "last = { next = last, value = i }",
  "keep[#keep + 1] = i",
  "keep[i * 1000003] = i",
  "keep[i + 0.5] = true",
  "keep[-i] = {}",
  "keep[{}] = i",
  "keep['key' .. i] = i",
  "table.insert(keep, { [i * 7] = true })",
  "local t = {} for k = n, 1, -1 do t[k] = k end last = { last, t }",
  "last = last or {} table.move(last, 1, #last, #last + 1) last[#last + 1] = i",
  "last = table.pack(last, table.unpack({}, 1, n))",
  "last = setmetatable({}, { __index = last })",
  "keep.grow = keep.grow or assert(load('local t = ... if not t then return end ' .. ('t = { t, t, t, t } '):rep(2500) .. "
    .. "'return t')) for _ = 1, i == 3 and 9000 or 0 do keep.grow() end last = keep.grow(last or keep)",
  -- Weak tables and finalizers
  "local key = {} last = last or setmetatable({}, { __mode = 'k' }) last[key] = { key } keep[key] = true",
  "last = setmetatable({ [keep] = last or false }, { __mode = 'k' })",
  "keep[{}] = setmetatable({ keep }, { __mode = 'v' })",
  "last = setmetatable({ last }, { __gc = function() end })",
  "setmetatable({ i }, { __gc = function(dead) keep[dead] = true end }) last = { last }",
  -- Strings and the libraries' buffers
  "last = (last or 'x') .. (last or 'x')",
  "last = { last, ('x'):rep(n) .. i }",
  "last = (last or 'ab'):rep(3, ',')",
  "last = (last or 'aa'):gsub('a', 'aaa')",
  "last = (last or 'aa'):gsub('a+', function(run) return run .. run end)",
  "last = ('%s%q'):format(last or 'x', last or 'x')",
  "last = table.concat({ last or 'x', last or 'x' }, i)",
  "last = string.pack('s4s4', last or 'x', last or 'x')",
  "last = (last or 'x'):upper():reverse():rep(2)",
  "last = (last or '%c') .. (last or '%c') keep[i] = os.date(last, 0)",
  "last = { last, utf8.char(i % 0x10000, 65), tostring(i / 3), string.byte(('x'):rep(n), 1, n) }",
  "last = { last, debug.traceback(i, 1), debug.getinfo(1) }",
  "local file = assert(io.open('/dev/zero')) keep[i] = file:read(n << i // 2) file:close()",
  "local file <close> = assert(io.open('/dev/zero')) last = file:read(i % 2 == 0 and 'a' or 'l')",
  -- Patterns
  "last = { last, ('abc'):gmatch(('[a-c]?'):rep(n % 100) .. i) }",
  "last = (last or '[ab]x') .. (last or '[ab]x') local _ = ('abx'):find(last)",
  -- Functions and stacks
  "local before = last last = function() return before, i end",
  "last = { last, coroutine.create(print) }",
  "local co = coroutine.wrap(function(...) coroutine.yield() return ... end) co(last, table.unpack({}, 1, n)) last = co",
  "local function dive(d) if d == 0 then coroutine.yield() else dive(d - 1) end end "
    .. "local co = coroutine.wrap(dive) co(n * 8) last = { last, co }",
  "local function dive(t) return 1 + dive({ t, ('x'):rep(2000) .. i }) end dive()",
  "local function dive(...) local t <close> = setmetatable({ ('x'):rep(4000) }, { __close = type }) "
    .. "return 1 + dive(t) end dive()",
  -- Code, with its caches, shapes and machine code
  "last = { last, assert(load('return ' .. i)) }",
  "local f = assert(load(('x = 1 '):rep(n) .. '-- ' .. i, 'chunk', 't', {})) f() last = { last, f }",
  "last = { last, assert(load(('local t = {} t.a%d = 1 t.b%d = 2 return t'):format(i, i)))() }",
  "local f = assert(load('local t = {} for k = 1, 3000 do t.x = k + ' .. i .. ' end')) f() last = { last, f }",
  "local f = assert(load(('for k = 1, 99 do x = (x or 0) + k end '):rep(n % 60) .. '--' .. i, 'chunk', 't', {})) "
    .. "for _ = 1, 30 do f() end last = { last, f }",
  "last = { last, assert(load(string.dump(assert(load('return function() return ' .. i .. ' end')), i % 2 == 0)))() }",
  "assert(load(function() return ('x = x + 1 '):rep(n) end))",
  "local k = 0 assert(load(function() k = k + 1 return k == 1 and 'return {' or ('{ %d.5, \"s%d\" },'):format(k, k) end))",
  "local k = 0 assert(load(function() k = k + 1 return k == 1 and 'return [[' or ('text'):rep(n) end))",
  "local k = 0 assert(load(function() k = k + 1 return ('function f%d() %s end '):format(k, ('g(a.b) '):rep(200)) end))",
}

-- Where the loop runs. Each raises the error that `body` raises.
---@type string[]
local places = {
  "body()",
  "coroutine.wrap(body)()",
  "error(select(2, coroutine.resume(coroutine.create(body))), 0)",
  "error(select(2, xpcall(body, debug.traceback)), 0)",
  "local _ = ('x'):gsub('.', body)",
  "table.sort({ 1, 2, 3 }, body)",
  "local _ = setmetatable({}, { __index = body }).missing",
  "local _ <close> = setmetatable({}, { __close = body })",
  "local _ <close> = setmetatable({}, { __close = function() return {} end }) body()",
  "for _ in body do end",
  "debug.sethook(function() end, '', 1000) body()",
  "assert(load(body))",
}

---@type string[]
local collectors = { "", "", "collectgarbage 'incremental'", "collectgarbage 'generational'", "collectgarbage 'stop'" }

---@param choices string[]
---@return string
local function pick(choices) return choices[math.random(#choices)] end

---@return string
local function generate()
  local lasts, steps = {}, {}
  for way = 1, math.random(3) do
    lasts[way] = "last" .. way
    steps[way] = ("do local n = %d %s end"):format(math.random(1 << math.random(11)), pick(ways):gsub("last", lasts[way]))
  end
  local loop = ("local keep, %s = {} for i = 1, math.huge do %s end"):format(table.concat(lasts, ", "), table.concat(steps, " "))
  return ("%s local function body() %s end %s"):format(pick(collectors), loop, pick(places))
end

local sources = { generate(), generate() }
print(table.concat(sources, " ;; "))
io.stdout:flush()
-- The first call makes a table. Later ones come while the heap may be full of objects that wait for their finalizers.
debug.sethook()
for _, source in ipairs(sources) do
  local _, message = pcall(assert(load(source, "=generated")))
  debug.sethook()
  -- What a finalizer has seen goes in the collection after.
  for _ = 1, 3 do collectgarbage() end
  collectgarbage("restart")
  assert(tostring(message):find("not enough memory", 1, true), message)
  local squares = {}
  for number = 1, 2000 do squares[number] = { tostring(number * number) } end
  assert(squares[2000][1] == "4000000")
end
print("recovered")
