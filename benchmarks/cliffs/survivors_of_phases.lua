-- Phases that each make many records of one size and keep a few. The argument multiplies the size.
local kept, sum = {}, 0
for fields = 2, 16, 2 do
  local prefix, batch = ("field---"):rep(fields + 4), {}
  for index = 1, math.floor(500000 * (tonumber(arg[1]) or 1) / (fields + 2)) do
    batch[index] = prefix .. index
  end
  for index = 1, #batch, 25 do kept[#kept + 1], sum = batch[index], sum + #batch[index] end
  collectgarbage()
end
print(#kept, sum)
