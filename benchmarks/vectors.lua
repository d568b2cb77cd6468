-- Short-lived objects and operator metamethods: rays against spheres.
---@class Vector
---@field x number
---@field y number
---@field z number
---@operator add(Vector): Vector
---@operator sub(Vector): Vector
---@operator mul(number): Vector
local Vector = {}
Vector.__index = Vector

---@param x number
---@param y number
---@param z number
---@return Vector
local function vector(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vector) end
---@param a Vector
---@param b Vector
---@return Vector
function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end
---@param a Vector
---@param b Vector
---@return Vector
function Vector.__sub(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end
---@param a Vector
---@param k number
---@return Vector
function Vector.__mul(a, k) return vector(a.x * k, a.y * k, a.z * k) end
---@param other Vector
---@return number
function Vector:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
---@return Vector
function Vector:unit() return self * (1 / math.sqrt(self:dot(self))) end

local spheres, light = {}, vector(1.0, 3.0, -2.0):unit()
for i = 1, 8 do
  spheres[i] = { centre = vector(i * 1.1 - 5, i % 3 - 1.0, 6.0 + i % 4), radius = 0.6 + i % 2 * 0.4 }
end

---@param origin Vector
---@param direction Vector
---@param bounces integer
---@return number
local function trace(origin, direction, bounces)
  local nearest, hit = math.huge, nil
  for _, sphere in ipairs(spheres) do
    local offset = sphere.centre - origin
    local along = offset:dot(direction)
    local square = along * along - offset:dot(offset) + sphere.radius * sphere.radius
    if square > 0 then
      local distance = along - math.sqrt(square)
      if distance > 1e-6 and distance < nearest then nearest, hit = distance, sphere end
    end
  end
  if not hit then return 0.1 end
  local point = origin + direction * nearest
  local normal = (point - hit.centre):unit()
  local shade = math.max(normal:dot(light), 0.0)
  if bounces == 0 then return shade end
  return shade + 0.5 * trace(point, direction - normal * (2 * direction:dot(normal)), bounces - 1)
end

local size, total = 420, 0.0
for y = 1, size do
  for x = 1, size do
    total = total + trace(vector(0.0, 0.0, 0.0), vector(x / size - 0.5, y / size - 0.5, 1.0):unit(), 3)
  end
end
print(string.format("%.4f", total))
