-- Loads megabytes of records written as one table constructor, and runs it once.
local scale = tonumber(arg and arg[1]) or 1

local count, index = 40000 * scale, -1
---@return string?
local function read()
  index = index + 1
  if index == 0 then return "return {" end
  if index > count then return index == count + 1 and "}" or nil end
  local record = '{ number = %d, town = "town %d", rate = %.3f, roads = { "north", "r%d" }, at = { row = %d, column = 1 } },\n'
  return record:format(index, index, index / 13, index % 40, index % 613)
end

local checksum = 0
for _, record in ipairs(assert(load(read))()) do checksum = checksum + record.at.row + #record.roads end
print(checksum)
