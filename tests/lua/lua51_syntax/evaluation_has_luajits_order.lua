local first, second = {}, {}
local current = first
local function switch()
  current = second
  return "k"
end
local function store() current.field = switch() end
local function fetch() return current[switch()] end
store()
first.k, current = "first", first
print(first.field, second.field, fetch())

local environment = {}
loadstring "local other = ... x = setfenv(1, other) and 1"(environment)
print(environment.x)
local long = ("n"):rep(50)
loadstring("local other = ... " .. long .. " = setfenv(1, other) and 2")(environment)
print(environment[long])
print(loadstring("local t = {} local old = t; t." .. long .. ", t = 3, 4 return old." .. long .. ", t")())

local function depth(count)
  for _ in pairs { 1 } do return count == 0 and "a tail call" or nil, count end
end
local function down(count)
  for _ in pairs { 1 } do
    if count == 0 then return depth(0) end
    return down(count - 1)
  end
end
print(down(70000))
print(loadstring "local n = 0 ::a:: n = n + 1 if n > 1 then return 'outer' end do do goto a end ::a:: return 'inner' end"())
print(1 / (0 * -1), 1 / -0, 1 / (1 - 1), 1 / - -0, 1 / 0, 2 ^ 53 + 1)
