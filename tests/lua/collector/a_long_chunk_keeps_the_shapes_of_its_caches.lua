-- A very long chunk drops its caches as it goes. One of them may have given its shape to a table that is marked already.

local chunk = assert(load([[
local next_record = ...
for i = 1, 3 do local record = next_record(i) record.added = i end
local filler = {}
]] .. ("filler.a = 1\n"):rep(70000)))

-- This makes marking take several steps.
local ballast = {}
for i = 1, 50000 do ballast[i] = {} end

local kept, has_ended = { first = 1 }, false
collectgarbage("incremental")
collectgarbage("stop")
chunk(function(i)
  if i < 3 then return { first = 1 } end
  collectgarbage()
  for _ = 1, 2 do has_ended = has_ended or collectgarbage("step", 0) end
  return kept
end)
for _ = 1, 10000 do has_ended = has_ended or collectgarbage("step", 0) end
for i = 1, 50 do ballast[i] = load("return { other" .. i .. " = 1 }")() end
assert(kept.first == 1 and kept.added == 3)
