-- Blurs an image of integers that is kept in one list.

local WIDTH, HEIGHT, ROUNDS = 200, 100, 3000
local image, out = {}, {}
for i = 1, WIDTH * HEIGHT do
  image[i], out[i] = i * 7919 % 256, 0
end
for _ = 1, ROUNDS do
  for y = 1, HEIGHT - 2 do
    for x = 2, WIDTH - 1 do
      local at = y * WIDTH + x
      local sum = 4 * image[at] + image[at - 1] + image[at + 1] + image[at - WIDTH] + image[at + WIDTH]
      out[at] = math.floor((sum + 4) / 8)
    end
  end
  image, out = out, image
end
local total = 0
for i = 1, WIDTH * HEIGHT do total = total + image[i] end
print(total)
