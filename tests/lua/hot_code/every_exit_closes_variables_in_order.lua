-- However hot frames are left, their variables are closed once, innermost first, with the error if there is one.
local log
local Closer = { __close = function(self, problem)
  log = log .. self.name .. (problem and "!" .. problem or "") .. " "
  if self.fails then error(self.name, 0) end
end }
local function closer(name, fails) return setmetatable({ name = name, fails = fails }, Closer) end
local trap = setmetatable({}, { __add = function() error("add", 0) end })

local function inner(way)
  local _ <close> = closer("a")
  for _ in next, { 1 }, nil, closer("b", way == "failing close") do
    local _ <close> = closer("c")
    if way == "break" then break end
    if way == "goto" then goto done end
    if way == "return" then return 1, 2 end
    if way == "error" then error("e", 0) end
    if way == "metamethod" then return trap + 1 end
    if way == "yield" then coroutine.yield() end
  end
  ::done::
  log = log .. "end "
end
local function outer(way)
  local _ <close> = closer("d")
  local first, second = inner(way)
  return first, second
end

local ways = {
  { "break", "c b end a d " }, { "goto", "c b end a d " }, { "return", "c b a d " },
  { "error", "c!e b!e a!e d!e " }, { "metamethod", "c!add b!add a!add d!add " }, { "failing close", "c b a!b d!b " },
}
local function check(way, expected)
  log = ""
  local ok, first, second = pcall(outer, way)
  assert(log == expected and ok == not expected:find("!", 1, true), way)
  assert(way ~= "return" or first == 1 and second == 2)
end
for _ = 1, 2100 do check("fall", "c b end a d ") end
for _ = 1, 300 do
  for _, way in ipairs(ways) do check(way[1], way[2]) end
  local thread = coroutine.create(outer)
  log = ""
  coroutine.resume(thread, "yield")
  assert(log == "" and coroutine.close(thread) and log == "c b a d ")
end
