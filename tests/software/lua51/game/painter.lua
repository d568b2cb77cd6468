-- A thread that paints the Mandelbrot set into an image through the FFI.
require "love.image"
local image, finished = ...
local pixels, width, height = require("ffi").cast("uint8_t *", image:getFFIPointer()), image:getDimensions()
local steps_in_all = 0
for row = 0, height - 1 do
  for column = 0, width - 1 do
    local x, y, steps = 0, 0, 0
    while steps < 40 and x * x + y * y < 4 do
      x, y, steps = x * x - y * y + column / 160 - 2.1, 2 * x * y + row / 160 - 1, steps + 1
    end
    local at = 4 * (row * width + column)
    pixels[at], pixels[at + 1], pixels[at + 2], pixels[at + 3] = steps % 40 * 3, steps % 40 * 5, 60 + steps % 40 * 4, 255
    steps_in_all = steps_in_all + steps
  end
end
finished:push { steps = steps_in_all }
