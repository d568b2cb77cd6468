-- Optimized code draws from the generator that the library has, one number a call, and refuses the same arguments.
local function draw(i) return math.random(), math.random(i), math.random(-i, 3 * i), math.random(0) end
local hidden = setmetatable({}, { __call = function(_, ...) return select(2, assert(pcall(math.random, ...))) end })

math.randomseed(42)
local drawn = {}
for i = 1, 2000 do drawn[i] = { draw(i) } end
math.randomseed(42)
for i = 1, 2000 do
  assert(drawn[i][1] == hidden() and drawn[i][2] == hidden(i) and drawn[i][3] == hidden(-i, 3 * i) and drawn[i][4] == hidden(0))
end

local function between(low, high) return math.random(low, high) end
for i = 1, 2000 do assert(between(i, i) == i) end
assert(math.type(between(math.mininteger, math.maxinteger)) == "integer" and between(2.0, 2) == 2)
assert(select(2, pcall(between, 2, 1)):find "interval is empty")
assert(select(2, pcall(between, 1, 2.5)):find "number has no integer representation")
