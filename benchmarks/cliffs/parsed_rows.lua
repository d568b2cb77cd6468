-- Records whose field names come from a header line, as a CSV reader makes them.
local size = tonumber(arg[1]) or 1

local header, rows, sum = {}, {}, 0
for name in ("id,name,city,age,score"):gmatch("[^,]+") do header[#header + 1] = name end
for line = 1, 300000 * size do
  local row = {}
  for column, name in ipairs(header) do row[name] = line % (column + 50) end
  rows[line] = row
end
for _, row in ipairs(rows) do sum = sum + row.age + row.score end
print(sum)
