-- Inlined vararg functions pile up 690 values and spread them again, just after the collector has shrunk the stack.
local function nils(count) return ("nil, "):rep(count) end
local run = load([[
  local count = ...
  local function more(...) return ]] .. nils(230) .. [[... end
  local function spread(...) return (count(]] .. nils(248) .. [[...)) end
  return function(collect)
    collect()
    return (spread(more(more(more()))))
  end
]])(function(...) return table.pack(...).n end)

local function deepen(levels) return levels > 0 and deepen(levels - 1) + 1 or 0 end
local function churn()
  collectgarbage()
  for _ = 1, 40000 do string.rep("x", 100) end
end
for _ = 1, 2500 do assert(run(os.clock) == 938) assert(run(os.time) == 938) end
for _ = 1, 5 do
  deepen(20000)
  assert(run(churn) == 938)
end
