local helpers = require "show"
math.randomseed(3)
local function join(list, most)
  local pieces = {}
  for i = 1, math.random(0, most) do pieces[i] = list[math.random(#list)] end
  return table.concat(pieces)
end
local items = { "a", "b", "a", ".", "%a", "%d", "%s", "%S", "[ab]", "[^a]", "[a-]", "[]]", "[%d-z]", "*", "+", "-", "?", "*", "-", "(", ")",
  "(.)", "(a*)", "(.-)", "()", "%1", "%2", "%b()", "%f[%w]", "%f[^a]", "^", "$", "$", "%", "[", "\0", "%z" }
local letters = { "a", "a", "b", "b", "1", " ", "(", ")", "]", "-", "\0", "$", "^" }
local function all_matches(...)
  local found = {}
  for first, second in string.gmatch(...) do found[#found + 1] = first .. "," .. (second or "") end
  return table.concat(found, ";")
end
local rounds = tonumber(arg[1]) or 10
helpers.digest(rounds, 300, function()
  local subject, pattern, start = join(letters, 10), join(items, 5), math.random(-2, 3)
  return helpers.outcome(string.find, subject, pattern, start) .. helpers.outcome(string.match, subject, pattern)
    .. helpers.outcome(string.gsub, subject, pattern, join({ "x", "%0", "%1", "%2", "%%" }, 2))
    .. helpers.outcome(all_matches, subject, pattern, start)
end)
