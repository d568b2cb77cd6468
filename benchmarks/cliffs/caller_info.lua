-- A hot logging function asks where it was called from, and by what name.
local scale = tonumber(arg and arg[1]) or 1

local checksum = 0
---@param amount integer
local function log(amount)
  local place, own = debug.getinfo(2, "Sl"), debug.getinfo(1)
  checksum = (checksum + place.currentline + #place.what + #own.name + amount) % 1000003
end

---@param i integer
---@return integer
local function work(i)
  log(i % 7)
  return i + 1
end

for i = 1, 80000 * scale do work(i) end
print(checksum)
