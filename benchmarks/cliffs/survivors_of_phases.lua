-- Phases that each make many records of one size and keep a few. The argument multiplies the size.
local kept, sum = {}, 0
for fields = 2, 16, 2 do
  local template, batch = {}, {}
  for index = 1, fields * 2 do template[index] = index end
  for index = 1, math.floor(500000 * (tonumber(arg[1]) or 1) / (fields + 2)) do
    batch[index] = table.concat(template, "---") .. index
  end
  for index = 1, #batch, 25 do kept[#kept + 1], sum = batch[index], sum + #batch[index] end
  collectgarbage()
end
print(#kept, sum)
