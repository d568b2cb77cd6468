-- A stripped function's variable keeps its value alive while a metamethod collects.
local weak = setmetatable({}, { __mode = "v" })
local collector = setmetatable({}, { __index = function(_, i) if i > 2990 then collectgarbage() end return 0 end })
local survives = load(string.dump(function(weak, collector, i)
  local kept = {}
  weak[1] = kept
  local _ = collector[i]
  return weak[1] ~= nil
end, true))
for i = 1, 3000 do assert(survives(weak, collector, i), i) end
