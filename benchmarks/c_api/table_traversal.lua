-- Copying a dictionary with lua_next and lua_rawset.
local native = require "native"

local words = {}
for i = 1, 200 do words["word" .. i] = i end
for _ = 1, 40000 do words = native.copy(words) end
print(words.word1, words.word200)
