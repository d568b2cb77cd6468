-- In generational mode a step says that it has ended a cycle only if it was a full collection, which few are.
collectgarbage("generational")
collectgarbage()
local ended = 0
for _ = 1, 40 do ended = ended + (collectgarbage("step") and 1 or 0) end
assert(ended < 20)
