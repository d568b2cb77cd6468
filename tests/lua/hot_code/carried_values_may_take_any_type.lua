-- A value carried round a hot loop keeps its exact type and bits when it changes, wherever it is kept.
local values = table.pack(7, 7.0, -0.0, "7", false, true, nil, {}, print, math.mininteger)
local function same(a, b)
  if type(a) ~= "number" then return rawequal(a, b) end
  return a == b and math.type(a) == math.type(b) and 1 / a == 1 / b
end
local loops = {
  "for i = 1, 4600 do @ end",
  "local i = 0 while i < 4600 do i = i + 1 @ end",
  "local i = 0 ::again:: i = i + 1 @ if i < 4600 then goto again end",
  "for i in function(_, i) return i < 4600 and i + 1 or nil end, nil, 0 do @ end",
  "for outer = 0, 45 do for inner = 1, 100 do local i = outer * 100 + inner @ end end",
}
local body = [[
  assert(same(plain, expected[1]) and same(captured, plain) and same(box.field, plain) and same(box[1], plain))
  if i > 4500 then
    local index = i * (i // 20) % values.n + 1
    plain, expected[1] = values[index], values[index]
  end
  set(plain)
  box = { plain, field = plain }
]]
for _, loop in ipairs(loops) do
  for _, start in ipairs({ 1, 0.5 }) do
    load([[
      local values, same, plain = ...
      local captured, box, expected = plain, { plain, field = plain }, { plain }
      local function set(value) captured = value end
    ]] .. loop:gsub("@", function() return body end), loop)(values, same, start)
  end
end

-- Arithmetic alone can change a type, and the change may take several iterations to spread.
local a, b, c = 0, 0, 0
for i = 1, 6000 do
  a, b, c = b + 1, c + 1, i == 5000 and c / 1 or c + 1
  assert(math.type(a) == (i >= 5002 and "float" or "integer"))
end
