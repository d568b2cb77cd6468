-- Records that each have another choice of fields, set in another order.
local size = tonumber(arg[1]) or 1

local setters = {
  function(record) record.colour = 1 end, function(record) record.width = 2 end,
  function(record) record.height = 3 end, function(record) record.title = 4 end,
  function(record) record.parent = 5 end, function(record) record.margin = 6 end,
  function(record) record.border = 7 end, function(record) record.hidden = 8 end,
  function(record) record.font = 9 end, function(record) record.cursor = 10 end,
  function(record) record.layer = 11 end, function(record) record.action = 12 end,
}
local state, sum = 1, 0
for _ = 1, 250000 * size do
  local record = {}
  for _ = 1, 6 do
    state = (state * 1103515245 + 12345) % 2147483648
    setters[(state >> 10) % 12 + 1](record)
  end
  sum = sum + (record.width or 0) + (record.font or 0)
end
print(sum)
