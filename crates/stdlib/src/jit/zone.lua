-- `jit.zone`: a stack of names, by which `jit.p` can group its samples. `zone(name)` enters one, and `zone()` leaves it.
---@class Zones
---@field [integer] string
local zones = {}

---@return string? innermost
function zones:get() return self[#self] end

function zones:flush()
  while self[1] ~= nil do self[#self] = nil end
end

---@param self Zones
---@param name string?
---@return string ... The zone that it has left, if any.
local function enter_or_leave(self, name)
  if not name then
    local left = assert(self[#self], "empty zone stack")
    self[#self] = nil
    return left
  end
  self[#self + 1] = name
end

return setmetatable(zones, { __call = enter_or_leave })
