-- Moves particles whose coordinates are in separate lists, and turns them at a wall.

local COUNT, STEPS = 2000, 40000
local x, v = {}, {}
for i = 1, COUNT do
  x[i], v[i] = i * 0.01 + 0.005, (i % 17) * 0.25 + 0.125
end

---@param dt number
local function advance(dt)
  for i = 1, COUNT do
    local speed = v[i] - 9.8 * dt
    local place = x[i] + speed * dt
    if place < 0.0 then
      place, speed = -place, -speed
    end
    x[i], v[i] = place, speed
  end
end

for _ = 1, STEPS do advance(0.001) end
local total = 0.0
for i = 1, COUNT do total = total + x[i] end
print(string.format("%.6f", total))
