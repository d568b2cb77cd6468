-- A call through `pcall` and a table of arguments is never an intrinsic, so it is the reference.
local function same(expected, ...)
  assert(expected.n == select("#", ...))
  for index = 1, expected.n do assert(expected[index] == select(index, ...)) end
end
local function check(search, reference, ...)
  local expected = table.pack(pcall(reference, table.unpack(table.pack(...), 1, select("#", ...))))
  if expected[1] then same(expected, pcall(search, ...)) else assert(not pcall(search, ...)) end
end

local function find(text, pattern, start) return text:find(pattern, start) end
local function find_plain(text, pattern, start) return text:find(pattern, start, true) end
local function match(text, pattern, start) return text:match(pattern, start) end
local function three(search, ...)
  local a, b, c = search(...)
  return a, b, c
end
local function find_three(text, pattern, start)
  local a, b, c = string.find(text, pattern, start)
  return a, b, c
end
local function match_three(text, pattern, start)
  local a, b, c = string.match(text, pattern, start)
  return a, b, c
end

local function check_all(text, pattern, start)
  check(find, string.find, text, pattern, start)
  check(match, string.match, text, pattern, start)
  check(find_plain, function(...) return select(2, assert(pcall(string.find, ...))) end, text, pattern, start, true)
  check(find_three, function(...) return three(string.find, ...) end, text, pattern, start)
  check(match_three, function(...) return three(string.match, ...) end, text, pattern, start)
end

local texts = { "key = value", "", "(a(b)c) 12", "\0x\255", ("long words "):rep(9) }
local patterns = { "%a+", "^(%w+)%s*=%s*(%w+)", "()%d()", "%b()", "", "e", "%f[%w]%w", ("(.?)"):rep(12), "x$" }
local starts = { 1, 2, 0, -3, -100, 11, 12, 13, 200, math.mininteger, math.maxinteger }
for _, text in ipairs(texts) do
  for _, pattern in ipairs(patterns) do
    check_all(text, pattern, nil)
    for _, start in ipairs(starts) do check_all(text, pattern, start) end
  end
end
for _, pattern in ipairs { "(", "%", "[a", "%1", 12, {} } do check_all("a 12", pattern, 1) end
for _, start in ipairs { 2.0, 2.5, "3", false } do check_all("abcd", "%a", start) end

-- All the results are passed on, and their count has always been the same until now.
local function parse(line) return pcall(function() return line:match("(%w+)=(%w+)") end) end
for _ = 1, 5000 do same(table.pack(true, "k", "v"), parse("k=v")) end
same(table.pack(true, nil), parse("# comment"))
