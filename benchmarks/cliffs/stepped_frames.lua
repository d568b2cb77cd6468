-- A game loop that replaces its particles and steps the collector in each frame.
local size = tonumber(arg[1]) or 1

local particles, sum = {}, 0
for frame = 1, 2000 * size do
  for index = 1, 500 do particles[index] = { frame, index } end
  sum = sum + particles[frame % 500 + 1][2]
  collectgarbage("step")
end
print(sum)
