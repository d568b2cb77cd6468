collectgarbage()
local live, most = collectgarbage "count", 0
for round = 1, 20000 do
  local _ = { round }
  most = math.max(most, collectgarbage "count")
end
assert(most < live + 300, most)
