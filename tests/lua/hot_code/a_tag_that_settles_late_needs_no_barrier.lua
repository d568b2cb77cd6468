-- The first copy of the loop shows that its tag changes. In the second it is always a float's, which shows only once the
-- loop has been built.
local holder = { value = 0 }
local function follow(value, step, rounds)
  for _ = 1, rounds do
    holder.value = value
    value = step(value)
  end
end
local function toggle(value) return value == 1 and "text" or 1 end
local function grow(value) return value + 1.0 end
local function run(rounds)
  follow(1, toggle, rounds)
  follow(0.5, grow, rounds)
end
for round = 1, 6000 do
  run(3)
  if round % 1000 == 0 then collectgarbage() end
end
assert(holder.value == 2.5)
