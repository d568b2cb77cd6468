-- markdown.lua, rendering a long page. Debian: lua-markdown.
dofile("support/setup.lua")
-- The library is written for Lua 5.1, and acts as a command if it sees `arg`.
rawset(_G, "arg", nil)
rawset(_G, "unpack", rawget(_G, "unpack") or rawget(table, "unpack"))
rawset(_G, "setfenv", function() end)
require("markdown")
local sections, length = {}, 0
for number = 1, 150 do
  sections[number] = "# Title " .. number .. "\n\nSome *emphasis* and **bold** with `code` and a [link](page" .. number
    .. ").\n\n* one\n* two\n    * nested\n\n> a quote & more\n\n    a block of code\n"
end
for _ = 1, 6 do length = length + #rawget(_G, "markdown")(table.concat(sections, "\n")) end
print(length)
