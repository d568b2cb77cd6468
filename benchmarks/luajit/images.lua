-- Pixels in C arrays: a blur, a histogram, and a flood fill with a stack of its own.
local ffi = require "ffi"
ffi.cdef "typedef struct { uint8_t red, green, blue, alpha; } pixel;"

---@alias Image table<integer, { red: number, green: number, blue: number, alpha: integer }> A C array
local WIDTH, HEIGHT = 320, 240
local KERNEL = ffi.new("float[3][3]", { { 1, 2, 1 }, { 2, 4, 2 }, { 1, 2, 1 } })

---@param source Image
---@param target Image
local function blur(source, target)
  for y = 1, HEIGHT - 2 do
    for x = 1, WIDTH - 2 do
      local red, green, blue = 0, 0, 0
      for dy = -1, 1 do
        for dx = -1, 1 do
          local pixel, weight = source[(y + dy) * WIDTH + x + dx], KERNEL[dy + 1][dx + 1]
          red, green, blue = red + pixel.red * weight, green + pixel.green * weight, blue + pixel.blue * weight
        end
      end
      local pixel = target[y * WIDTH + x]
      pixel.red, pixel.green, pixel.blue = red / 16, green / 16, math.min(255, blue / 15)
    end
  end
end

---@param image Image
---@return integer
local function median_brightness(image)
  local histogram, seen = ffi.new "uint32_t[256]", 0
  for i = 0, WIDTH * HEIGHT - 1 do
    local level = math.floor(0.3 * image[i].red + 0.59 * image[i].green + 0.11 * image[i].blue)
    histogram[level] = histogram[level] + 1
  end
  for level = 0, 255 do
    seen = seen + histogram[level]
    if 2 * seen >= WIDTH * HEIGHT then return level end
  end
  return 255
end

local stack = ffi.new("int32_t[?]", 4 * WIDTH * HEIGHT + 1)

---@param image Image
---@param limit integer
---@param mark integer
---@return integer
local function flood(image, limit, mark)
  local top, filled = 1, 0
  stack[0] = WIDTH * HEIGHT / 2 + WIDTH / 2
  while top > 0 do
    top = top - 1
    local at = stack[top]
    if at >= 0 and at < WIDTH * HEIGHT and image[at].alpha ~= mark and image[at].green <= limit then
      image[at].alpha, filled = mark, filled + 1
      stack[top], stack[top + 1], stack[top + 2], stack[top + 3] = at - 1, at + 1, at - WIDTH, at + WIDTH
      top = top + 4
    end
  end
  return filled
end

local front, back, sum = ffi.new("pixel[?]", WIDTH * HEIGHT), ffi.new("pixel[?]", WIDTH * HEIGHT), 0
for round = 1, 60 do
  for i = round % 7, WIDTH * HEIGHT - 1, 7 do front[i].red, front[i].green, front[i].blue = i % 251, i * round % 241, i % 97 end
  blur(front, back)
  front, back = back, front
  sum = sum + flood(front, median_brightness(front) + 40, round % 255 + 1)
end
print(sum)
