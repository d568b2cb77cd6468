-- Loads, runs and drops many tiny binary chunks, as a queue of serialized jobs of a few kinds does.
local scale = tonumber(arg and arg[1]) or 1

local jobs = {
  string.dump(function(x) return x + 1 end),
  string.dump(function(x)
    local total = 0
    for i = 1, 3 do total = total + x % i end
    return total + #tostring(x)
  end),
  string.dump(function(x) return ({ size = x, unit = "bytes" }).size end, true),
}

local checksum = 0
for i = 1, 200000 * scale do
  checksum = (checksum + assert(load(jobs[i % #jobs + 1], "job", "b"))(i)) % 1000003
end
print(checksum)
