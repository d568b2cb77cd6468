-- Gravity among C structs, with a metatype for vectors whose operators make many short-lived ones.
local ffi = require "ffi"
ffi.cdef [[
typedef struct { double x, y, z; } vector;
typedef struct { vector position, velocity; double mass; } body;
]]

---@class CVector
---@field x number
---@field y number
---@field z number
---@operator add(CVector): CVector
---@operator sub(CVector): CVector
---@operator mul(number): CVector
local methods = {}

---@param other CVector
---@return number
function methods:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end

---@type fun(x: number, y: number, z: number): CVector
local vector
---@type table<string, fun(a: CVector, b: any): CVector>
local operators = {
  __add = function(a, b) return vector(a.x + b.x, a.y + b.y, a.z + b.z) end,
  __sub = function(a, b) return vector(a.x - b.x, a.y - b.y, a.z - b.z) end,
  __mul = function(a, scale) return vector(a.x * scale, a.y * scale, a.z * scale) end,
}
vector = ffi.metatype("vector", { __add = operators.__add, __sub = operators.__sub, __mul = operators.__mul, __index = methods })

local COUNT = 100
local bodies = ffi.new("body[?]", COUNT)
for i = 0, COUNT - 1 do
  bodies[i].position, bodies[i].mass = vector(i % 5 * 3, i % 7 * 2, i % 11), 1 + i % 3
end

---@param dt number
local function advance(dt)
  for i = 0, COUNT - 1 do
    local a = bodies[i]
    for j = i + 1, COUNT - 1 do
      local b = bodies[j]
      local apart = b.position - a.position
      local square = apart:dot(apart) + 0.5
      local pull = apart * (dt / (square * math.sqrt(square)))
      a.velocity = a.velocity + pull * b.mass
      b.velocity = b.velocity - pull * a.mass
    end
  end
  for i = 0, COUNT - 1 do bodies[i].position = bodies[i].position + bodies[i].velocity * dt end
end

for _ = 1, 6000 do advance(0.001) end
print(("%.6f"):format(bodies[0].position:dot(bodies[COUNT - 1].velocity)))
