-- An integer loop shows its index, the iterations left and its step.
local function states(level)
  local values = {}
  for index = 1, math.huge do
    local name, value = debug.getlocal(level + 1, index)
    if not name then return values end
    if name == "(for state)" then values[#values + 1] = { index = index, value = value } end
  end
end
local function show()
  local texts = {}
  for i, state in ipairs(states(2)) do texts[i] = tostring(state.value) end
  print(table.concat(texts, " "))
end
local function change(which, value)
  debug.setlocal(2, states(2)[which].index, value)
end

for _ = 10, 1, -4 do show() end
for _ = 1.0, 2 do show() end
for i = math.mininteger, math.maxinteger do show() if i > math.mininteger then break end end
for i = 1, 1000 do
  if i == 500 then change(2, 2) end
  if i >= 500 then print(i) end
end
for i = 1, 1000 do
  if i == 998 then change(1, 5) end
  if i >= 998 or i > 5 and i < 9 then print(i) end
end

-- A loop over `next` goes on from whatever its table and key are changed to.
local long = {}
for i = 1, 1000 do long[i] = i end
local visits = 0
for key in pairs(long) do
  visits = visits + 1
  if key == 600 then change(3, 990) end
end
print(visits)
for key, value in pairs(long) do
  if key == 600 then change(2, { "a", "b" }) change(3, 1) end
  if type(value) == "string" then print(value) end
end
print(pcall(next, long, 2.0))
