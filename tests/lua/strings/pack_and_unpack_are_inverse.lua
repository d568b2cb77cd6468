local helpers = require "show"
math.randomseed(2)
local function pick(list) return list[math.random(#list)] end
local options = { "b", "B", "h", "H", "i3", "I5", "j", "J", "T", "i9", "I16", "i16", "f", "d", "s1", "z", "c3", "x", "Xi4", "X", "<", ">",
  "!", "!4", "!3", " ", "i17", "c", "?" }
local values = { 0, 1, -1, 127, 128, -129, 65536, math.mininteger, 1.5, "", "ab", "a\0" }
helpers.digest(6, 400, function()
  local format = pick(options) .. pick(options) .. pick(options)
  local a, b, c = pick(values), pick(values), pick(values)
  local ok, packed = pcall(string.pack, format, a, b, c)
  return packed .. helpers.outcome(string.packsize, format)
    .. helpers.outcome(string.unpack, format, ok and packed or "\255\1\0\128 some other bytes \0")
end)
