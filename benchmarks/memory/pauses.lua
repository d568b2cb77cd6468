-- The longest pause that a script sees while it replaces small live objects at random. The argument is how many live.
local count = tonumber(arg[1]) or 5000000
local live, seed = {}, 1
for index = 1, count do live[index] = { first = index, second = index, flag = false } end
local longest, last = 0, os.clock()
for round = 1, count * 4 do
  seed = seed * 16807 % 2147483647
  live[seed % count + 1] = { first = round, second = round, flag = false }
  if round % 256 == 0 then
    local now = os.clock()
    longest, last = math.max(longest, now - last), now
  end
end
io.stderr:write(("longest pause: %.1f ms\n"):format(longest * 1000))
print(#live)
