-- A substring that is only compared with a literal gives the same answer as one that is made.
local text = "--nil" .. ("x"):rep(50) .. "table"
local function compared(i, j)
  return text:sub(i, j) == "--", text:sub(i, j) ~= "nil", "" == text:sub(i, j), text:sub(i) == "table",
    text:sub(i, j) == "xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx"
end
local function kept(i, j)
  local part = text:sub(i, j)
  if part == "--" then return "dashes" end
  return part
end
local positions = { math.mininteger, -61, -60, -5, -1, 0, 1, 2, 3, 5, 6, 55, 56, 60, 61, math.maxinteger }
for _ = 1, 10 do
  for _, i in ipairs(positions) do
    for _, j in ipairs(positions) do
      local made = { text:sub(i, j), text:sub(i) }
      local a, b, c, d, e = compared(i, j)
      assert(a == (made[1] == "--") and b == (made[1] ~= "nil") and c == (made[1] == "") and d == (made[2] == "table"))
      assert(e == (made[1] == ("x"):rep(50)) and kept(i, j) == (a and "dashes" or made[1]))
    end
  end
end
