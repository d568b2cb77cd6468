local show = require("show").show
for _, seed in ipairs { 0, 42, -1 } do
  show(math.randomseed, seed, 7)
  print(math.random(), math.random(0), math.random(6), math.random(-5, 5), math.random(3, 3), math.random(1 << 40))
  print(math.random(math.mininteger, math.maxinteger), math.random(0, 1 << 62))
end
show(math.random, 2, 1)
show(math.random, 1, 2, 3)
show(math.randomseed, 1.5)
