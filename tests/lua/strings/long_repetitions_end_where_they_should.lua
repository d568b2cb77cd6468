for _, case in ipairs {
  { "x", "", 65536 }, { "x", "", 65537 }, { "abc", ", ", 20000 }, { "", "-", 70000 },
  { ("long"):rep(9000), "|", 3 }, { "|", ("long"):rep(20000), 3 }, { ("long"):rep(20000), "never", 1 },
} do
  local text, separator, count = table.unpack(case)
  local copies = {}
  for i = 1, count do copies[i] = text end
  assert(text:rep(count, separator) == table.concat(copies, separator))
end
