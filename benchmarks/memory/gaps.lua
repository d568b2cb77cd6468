-- Finds the longest pause that a program sees, in CPU time. It calls `tick` in its loops, and `report` at its end.
local gaps = {}
local ticks, longest, last = 0, 0, os.clock()

function gaps.tick()
  ticks = ticks + 1
  if ticks % 32 == 0 then
    local now = os.clock()
    longest, last = math.max(longest, now - last), now
  end
end

function gaps.report() io.stderr:write(("longest pause: %.1f ms\n"):format(longest * 1000)) end

return gaps
