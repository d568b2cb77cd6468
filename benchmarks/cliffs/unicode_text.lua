-- UTF-8 text measured, taken apart and put together.
local size = tonumber(arg[1]) or 1

local text, sum = ("añb€c𝄞 "):rep(30), 0
for _ = 1, 3000 * size do
  local characters = {}
  for _, code in utf8.codes(text) do characters[#characters + 1] = utf8.char(code) end
  for character in text:gmatch(utf8.charpattern) do sum = sum + #character end
  sum = sum + (utf8.len(table.concat(characters)) or 0) + utf8.offset(text, 100)
end
print(sum)
