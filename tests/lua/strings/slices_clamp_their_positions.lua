local helpers = require "show"
local positions = { math.mininteger, -5, -4, -1, 0, 1, 2, 4, 5, 6, math.maxinteger }
for _, first in ipairs(positions) do
  local row = {}
  for _, last in ipairs(positions) do
    row[#row + 1] = ("abcd"):sub(first, last) .. "/" .. select("#", ("abcd"):byte(first, last))
  end
  print(table.concat(row, " "), helpers.outcome(string.find, "abcd", "", first), ("abcd"):byte(first))
end
for _, case in ipairs { { "ab", 3, "," }, { "", 5, "" }, { "", 3, "-" }, { "a", 0, "-" }, { "ab", 1, "--" }, { "a", 1 << 31 } } do
  helpers.show(string.rep, table.unpack(case))
end
assert(("abc"):rep(50000, "-") == ("abc-"):rep(49999) .. "abc")
helpers.show(string.char, 0, 255, 256)
helpers.show(function() return ("a\0Z\200"):upper(), ("a\0Z\200"):lower(), ("a\0Z"):reverse(), string.len(1.5) end)
