-- Loads thousands of different tiny binary chunks in turn, and runs each once.
local scale = tonumber(arg and arg[1]) or 1

local jobs, source = {}, "local x = ... local job = { size = x, kind = %d } return x > 3 and job.size + job.kind or 0"
for kind = 1, 2000 do jobs[kind] = string.dump(assert(load(source:format(kind)))) end

local checksum = 0
for i = 1, 100000 * scale do checksum = checksum + assert(load(jobs[i % #jobs + 1], "job", "b"))(i) end
print(checksum)
