-- Allocates in as many ways as it can in a few hundred allocations. It runs as a coroutine, and yields once.
local note, numbers = ...
local out = {}
local function put(...) for _, value in ipairs { ... } do out[#out + 1] = tostring(value) end end

-- Passes on a want of memory, so that the result is either right or missing.
local function caught(_, problem)
  if type(problem) == "string" and problem:find("not enough memory", 1, true) then error(problem, 0) end
  return problem
end

local Point = {}
Point.__index = Point
function Point.__add(a, b) return setmetatable({ x = a.x + b.x }, Point) end

-- Hot enough to be compiled. Its tables and its closure are removed, and rebuilt when the type changes.
local function hot(rounds)
  local sum, kept = 0, nil
  for i = 1, rounds do
    sum = sum + i % 3
    if i > rounds - 6 then
      local point = setmetatable({ x = i < rounds and i or 0.5 }, Point)
      local twice = point + point
      kept = { kept, function() return twice.x end }
    end
  end
  return sum + kept[2]()
end
local function warm(rounds) local sum = 0 for i = 1, rounds do sum = sum + (i < rounds and i or 0.5) end return { sum } end
for _ = 1, 3 do put(hot(4500)) end
put(warm(4500)[1])

local map = {}
for i = 1, 20 do map[i], map["k" .. i], map[i + 0.5] = i, i, i end
table.insert(numbers, 1, 9)
table.sort(numbers, function(a, b) return a > b end)
put(table.concat(table.move(numbers, 1, 4, 3), ","), table.pack(table.unpack(map, 1, 3)).n)

local text = ("ab "):rep(400)
for i = 1, 3 do text = text .. i end
put(#text:gsub("(b) ", "%1%1-", 3), #text:rep(20):upper(), ("%5.1f %q"):format(1, "s"), utf8.char(955))
for word in ("one two"):gmatch("%a+") do put(word:gsub(".", { o = "0" })) end
put(string.unpack("z", string.pack("z", "packed")))

local function deep(n) if n == 0 then return 0 end return 1 + deep(n - 1) end
local function spread(...) return select("#", ...), ... end
put(deep(150), spread(1, 2, 3))

local step = coroutine.wrap(function(first)
  local _ <close> = setmetatable({}, { __close = function() first = { first } end })
  return coroutine.yield(first .. "!") .. deep(30)
end)
put(step("a"), step("b"))

put(caught(pcall(error, { code = 1 })).code, caught(pcall(function() return map.none.field end)))
put(caught(xpcall(string.rep, function(problem) return problem .. "?" end)))
put(#debug.traceback("here") > 0)

local pieces, nth = { "local a = ... ", "return function() return a .. 'loaded' end" }, 0
put(assert(load(function() nth = nth + 1 return pieces[nth] end))("re")(), caught(load("x = = 1", "=bad")))

local weak = setmetatable({}, { __mode = "k" })
weak[map], weak[{}] = {}, setmetatable({}, { __gc = function(object) weak[object] = { 1 } end })
collectgarbage()

local mine = note("a", 1, "c")
put(mine.text, mine:each(function(word, list) return { word .. #list } end)[1], coroutine.yield())
return table.concat(out, " ")
