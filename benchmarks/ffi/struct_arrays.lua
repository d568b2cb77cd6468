-- Loops over C arrays of structs: particles that bounce, and an image that is turned grey.
local ffi = require "ffi"
ffi.cdef [[
typedef struct { double x, y, dx, dy; int32_t bounces; } particle;
typedef struct { uint8_t red, green, blue, alpha; } pixel;
]]

---@param particles { x: number, y: number, dx: number, dy: number, bounces: integer }[] A C array
---@param count integer
local function move(particles, count)
  for i = 0, count - 1 do
    local p = particles[i]
    p.x, p.y = p.x + p.dx, p.y + p.dy
    if p.x < 0 or p.x > 1000 then p.dx, p.bounces = -p.dx, p.bounces + 1 end
  end
end

---@param image { red: integer, green: integer, blue: integer, alpha: number }[] A C array, which truncates what is stored
---@param count integer
local function fade(image, count)
  for i = 0, count - 1 do
    local grey = 0.3 * image[i].red + 0.59 * image[i].green + 0.11 * image[i].blue
    image[i].red, image[i].alpha = image[i].green, grey
  end
end

local count = 4000
local particles, image = ffi.new("particle[?]", count), ffi.new("pixel[?]", count)
for i = 0, count - 1 do
  particles[i].x, particles[i].dx, particles[i].dy = i % 1000, i % 7 * 0.25, i % 3
  image[i].red, image[i].green, image[i].blue = i % 256, i % 101, i % 13
end
for _ = 1, 20000 do
  move(particles, count)
  fade(image, count)
end

local sum = 0
for i = 0, count - 1 do sum = sum + particles[i].x + particles[i].y + particles[i].bounces + image[i].alpha end
print(("%.2f"):format(sum))
