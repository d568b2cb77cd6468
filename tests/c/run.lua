-- Runs the tests of the module `api`, which is on package.cpath, or those named as arguments.
local api, file = require "api"
local names = { ... }
if #names == 0 then
  -- QEMU cannot start a thread in the child of a process that has several.
  if os.getenv "GIBBOUS_TEST_IS_EMULATED" then
    api.no_call_panics_after_a_time_limit, api.the_timer_takes_no_signal = nil, nil
    api.time_limits_hold_in_children_and_theirs = nil
  end
  for name in pairs(api) do names[#names + 1] = name end
  table.sort(names)
end
local failures = 0
for _, name in ipairs(names) do
  local passed, message = pcall(api[name])
  if not passed then
    failures = failures + 1
    print(name .. ": " .. tostring(message))
  end
end

local function refusal(...)
  local succeeded, message = pcall(...)
  return assert(not succeeded) and message
end
assert(require "api.nested" == "api.nested")
assert(refusal(require, "api.older") == "version mismatch: app. needs 503.0, Lua core provides 50"
  .. _VERSION:sub(-1) .. ".0")
assert(refusal(require, "api.absent"):find("no module 'api.absent' in file '" .. file .. "'", 1, true))
assert(package.loadlib(file, "*") == true)
assert(select(3, package.loadlib(file, "absent")) == "init")
local _, message, stage = package.loadlib(file .. ".absent", "luaopen_api")
assert(stage == "open" and message:find("No such file"))

print(("%d of %d passed"):format(#names - failures, #names))
assert(failures == 0)
