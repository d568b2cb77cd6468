print(math.random(), math.random(100), math.random(-5, 5))
for _, seed in ipairs { 0, 1, 42, -1.5, 2^53 } do
  math.randomseed(seed)
  print(math.random(), math.random(1e15), math.random(2.5), math.random(5, 1))
end
print(math.log(8, 2), math.log(1000, 10), math.modf(-3), math.modf(1 / 0), math.ceil(-0.5), math.floor "2.5", math.max("1", 2))
