-- `debug.setupvalue` changes a hot function's own variable, whatever the debug library has done to it before.
local function run()
  local shared = 0
  local function get() return shared end
  debug.setlocal(1, 1, 1)
  local sum = 0
  for index = 1, 20000 do
    shared = 1
    debug.setupvalue(get, 1, index)
    sum = sum + shared
  end
  return sum
end
assert(run() == 20000 * 20001 // 2)
