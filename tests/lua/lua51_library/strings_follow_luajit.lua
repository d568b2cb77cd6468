local show = require("show").show

for _, position in ipairs { 1.9, -1.9, 2 ^ 31, 4294967298, math.huge } do
  show(string.sub, "abc", 1, position)
  show(string.byte, "abc", position)
end
show(string.char, 256)
show(string.byte, ("x"):rep(8001), 1, -1)
show(string.rep, "ab", 2.9, "-")
show(string.find, "abc", "", 10)
show(string.match, "abc", "$", 10)
for _, pattern in ipairs { "%w*", "", "%z", "b\0c", "[\0]", "%b(", "(a)%2", ("z*"):rep(199), ("z*"):rep(200) } do
  show(string.gsub, "ab \0c", pattern, "-")
  show(function()
    local found = {}
    for match in ("ab \0c"):gmatch(pattern) do found[#found + 1] = match end
    return table.concat(found, "|")
  end)
end
show(string.gsub, "a", "a", "%x%")
show(string.gsub, "a", "a", "%2")
show(string.gsub, "a", "a")

local values = { 0, -1.5, 255, 2 ^ 63, 1.999999, 2 ^ -1074, 1 / 0, 0 / 0 }
for _, format in ipairs { "%d", "%+ 05i", "%#x", "%u", "%a", "%.2A", "%010.3e", "% G", "%#g", "%5s", "%q" } do
  local line = {}
  for index, value in ipairs(values) do line[index] = format:format(value) end
  print(table.concat(line, "|"))
end
show(string.format, "%5.2f|%-5c|%.1s|%p|%F", 1.005, 65.5, "a\0b", 1, 1 / 0)
show(string.format, "%q %s", "\r\0001\n", setmetatable({}, { __tostring = function() return false end }))
for _, format in ipairs { "%", "%100d", "%ld", "%z", "%d %d" } do show(string.format, format, 1) end

-- Whichever of these the system has changes nothing.
for _, name in ipairs { "en_US.UTF-8", "de_DE.ISO-8859-1", "de_DE.UTF-8" } do
  os.setlocale(name)
  print("a" < "B", ("\228"):upper() == "\228", ("\228"):find "%a", ("%.1e %g"):format(0.5, 0.5))
end
