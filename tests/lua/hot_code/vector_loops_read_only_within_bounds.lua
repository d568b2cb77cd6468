-- A vector loop reads for the iterations that skip an access too. Their keys may be anywhere.

local some, none = {}, {}
for i = 1, 100 do some[i], none[i] = i % 2, 0 end

for _, key in ipairs { "i + a", "i + a + b + c", "i + a + b + c + d", "i + a - b + c - d + 0", "i + a + b + c + d + b + c" } do
  for _, use in ipairs { "sum = sum + list[KEY]", "sum = sum + (list[KEY] or 0)", "list[KEY] = i" } do
    local loop = assert(load([[
      local wanted, list, gaps = ...
      local a, b, c, d, sum = gaps[1] + 0, gaps[2] + 0, gaps[3] + 0, gaps[4] + 0, list[1]
      for i = 1, #wanted do if wanted[i] > 0 then ]] .. use:gsub("KEY", key) .. " end end return sum"))
    local list = {}
    for i = 1, 100 do list[i] = i end
    for _ = 1, 100 do loop(some, list, { 0, 0, 0, 0 }) end
    assert(loop(none, list, { 1 << 40, 0, 0, 0 }) == 1 and loop(none, list, { -(1 << 40), 0, 0, 0 }) == 1)
  end
end
