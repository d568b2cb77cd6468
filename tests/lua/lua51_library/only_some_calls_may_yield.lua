local function yield() coroutine.yield "yielded" return "" end
local object = setmetatable({}, { __tostring = yield })
local cases = {
  { "tostring", function() tostring(object) end },
  { "foreach", function() table.foreach({ 1 }, yield) end },
  { "foreachi", function() table.foreachi({ 1 }, yield) end },
  { "xpcall", function() xpcall(yield, print) end },
  { "print", function() print(object) end },
  { "format", function() string.format("%s", object) end },
  { "gsub", function() string.gsub("a", "a", yield) end },
  { "sort", function() table.sort({ 1, 2 }, yield) end },
  { "load", function() error(select(2, load(yield)), 0) end },
  { "require", function() package.preload.pausing = yield require "pausing" end },
}
for _, case in ipairs(cases) do print(case[1], coroutine.resume(coroutine.create(case[2]))) end
print(pcall(yield))
