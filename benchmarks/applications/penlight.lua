-- Penlight, lexing its own sources, and writing and reading an index of them in three forms. Debian: lua-penlight.
local sources = dofile("support/setup.lua").sources()
local lexer, pretty, template, xml = require("pl.lexer"), require("pl.pretty"), require("pl.template"), require("pl.xml")
local List, Set, tablex = require("pl.List"), require("pl.Set"), require("pl.tablex")
local page = '<index>\n# for _, entry in ipairs(entries) do\n<name uses="$(entry.uses)">$(entry.name)</name>\n# end\n</index>'
local length, known = 0, Set()
for _, source in ipairs(sources) do
  local uses, entries = {}, List()
  for kind, text in lexer.lua(source) do
    if kind == "iden" then uses[text] = (uses[text] or 0) + 1 end
  end
  for name, count in tablex.sort(uses) do entries:append({ name = name, uses = count }) end
  known = known + Set(tablex.keys(uses))
  assert(tablex.deepcompare(entries, pretty.read(pretty.write(entries)), true))
  local document = xml.parse(template.substitute(page, { entries = entries, ipairs = ipairs }), false, true)
  length = length + #xml.tostring(document, "", "  ")
end
print(length, Set.len(known))
