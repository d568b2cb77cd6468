local show = require("show").show
for _, code in ipairs { 0, 0x7F, 0x80, 0x7FF, 0x800, 0xD800, 0x10FFFF, 0x110000, 0x3FFFFFF, 0x7FFFFFFF } do
  local text = utf8.char(code)
  assert(utf8.codepoint(text, 1, 1, true) == code and text:match(utf8.charpattern) == text)
  show(function() return text, utf8.len(text) end)
end
show(utf8.char, -1)
for _, text in ipairs { "a\xC0\x80", "\x80", "é\x80", "\xE2\x82", "aé€" } do
  show(utf8.len, text)
  show(utf8.codepoint, text, 1, -1)
  show(function() for position, code in utf8.codes(text) do print(position, code) end end)
end
for count = -4, 5 do
  for _, position in ipairs { 1, 3, 4, 7, 8 } do show(utf8.offset, "aé€", count, position) end
end
