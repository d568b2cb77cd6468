-- The second half needs a Latin-1 locale. CI makes one, and sets LOCPATH.
local function facts()
  local words = { "b", "\225", "B", "a\0b", "a" }
  table.sort(words)
  return ("%s|%s|%s|%s"):format(table.concat(words, " "):gsub("%z", "0"), "a" < "B", ("\225"):upper(), ("\225"):find("%l"))
end

local plain = "B a a0b b \225|false|\225|nil"
assert(facts() == plain)
if os.setlocale("pt_BR.ISO-8859-1") then
  assert(facts() == "a a0b \225 b B|true|\193|1")
  assert(os.setlocale("C") and facts() == plain)
end
