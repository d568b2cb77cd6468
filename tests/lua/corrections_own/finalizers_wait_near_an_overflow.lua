local made, finalized = 0, 0
local function count() finalized = finalized + 1 end
local owner = { __gc = function() assert(pcall(count)) end }

local function abandon()
  setmetatable({}, owner)
  made = made + 1
end

local function collect_after(descend, ...)
  made, finalized = 0, 0
  local ok, message = pcall(descend, ...)
  assert(not ok and message:find("overflow"), message)
  collectgarbage()
  collectgarbage()
  assert(made > 0 and finalized == made, made - finalized)
end

local function through_c()
  abandon()
  collectgarbage()
  string.gsub("a", "a", through_c)
end
collect_after(through_c)

local function through_coroutines()
  abandon()
  collectgarbage()
  coroutine.wrap(through_coroutines)()
end
collect_after(through_coroutines)
