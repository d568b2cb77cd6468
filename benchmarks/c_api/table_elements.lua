-- Reading and writing the elements of a list, with and without regard for metamethods.
local native = require "native"

local list = {}
for i = 1, 1000 do list[i] = i end
for _ = 1, 80001 do native.reverse(list) end
print(list[1], list[1000])
