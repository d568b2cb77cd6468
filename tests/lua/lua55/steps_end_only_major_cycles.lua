collectgarbage("generational")
collectgarbage("stop")
collectgarbage()
for _ = 1, 50 do assert(collectgarbage("step") == false) end

local live = {}
local function grow_until_a_cycle_ends()
  for _ = 1, 10 do
    live[#live + 1] = table.create(20000)
    for _ = 1, 30 do
      if collectgarbage("step") then return true end
    end
  end
end

-- How many cycles end, up to three, while the program makes only garbage.
local function count_cycles()
  local count = 0
  for _ = 1, 300 do
    live.garbage = { {}, {} }
    count = count + (collectgarbage("step") and 1 or 0)
    if count == 3 then break end
  end
  return count
end

-- Full collections follow each other for as long as they free too little.
collectgarbage("param", "minormajor", 10)
collectgarbage("param", "majorminor", 100000)
assert(grow_until_a_cycle_ends())
assert(count_cycles() == 3)
assert(collectgarbage("generational") == "generational")
assert(collectgarbage("step") == false)

collectgarbage("param", "majorminor", 0)
assert(grow_until_a_cycle_ends())
assert(count_cycles() < 3)
