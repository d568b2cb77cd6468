-- Runs the tests of the module `api`, which is on package.cpath, or those named as arguments.
local api = require "api"
assert(rawget(_G, "api") == api)
local names = { ... }
if #names == 0 then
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

assert(require "api.embedded" == 7)

print(("%d of %d passed"):format(#names - failures, #names))
assert(failures == 0)
