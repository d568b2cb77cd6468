-- Counts the worker's own processor time from one request to the next, which other programs' load does not lengthen.
local meter = {}
local requests, first, last, longest = 0, 0, 0, 0

function meter.count()
  local now = os.clock()
  if requests == 0 then first = now else longest = math.max(longest, now - last) end
  requests, last = requests + 1, now
end

--- Gives the microseconds of a mean request and of the longest, and starts again.
function meter.report()
  ngx.say((last - first) / requests * 1e6, " ", longest * 1e6)
  requests, longest = 0, 0
end

return meter
