local log = {}
local function leaf() return 1 end
local function tail() return leaf() end
local early = coroutine.wrap(function()
  for _ = 1, 9 do
    coroutine.yield(leaf())
  end
end)
local function run(mask)
  debug.sethook(function(event, line) log[#log + 1] = line or event end, mask)
  tail()
  early()
  local sum = leaf() + os.time()
  coroutine.wrap(debug.sethook)()
  print(table.concat(log, " "), debug.gethook() == nil)
  log = {}
  return sum
end
early()
run "r"
run "c"
run "l"
