-- Building a list of records, as a parser or a database driver does.
local native = require "native"

local total = 0
for _ = 1, 3000 do total = total + native.records(1000)[999].id end
print(total)
