-- What LuaJIT has dropped from Lua 5.1, or gives another meaning.
local function value_of(literal) return assert(loadstring("return " .. literal))() end

assert(value_of [["a\.b\-\/\%"]] == "a.b-/%")
assert(value_of [["\x41\u{41}\z  b"]] == "x41u{41}z  b")
assert(value_of [["\65\n\\\"\t"]] == 'A\n\\"\t')
assert(value_of '"a\\\nb"' == "a\nb")
assert(not loadstring [[return "\256"]])

assert(value_of "math.mod(-7, 3)" == -1)
assert(value_of "string.gfind('one two', '%a+')()" == "one")

-- LuaJIT's own words are still names.
assert(value_of "(function(goto, continue, const) goto = goto + continue + const return goto end)(1, 2, 3)" == 6)
