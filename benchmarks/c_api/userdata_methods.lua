-- A method that checks the type of its userdata.
local native = require "native"

local counter, total = native.new_counter(), 0
for i = 1, 15000000 do
  if i % 16 == 0 then counter = native.new_counter() end
  total = total + counter:advance(2)
end
print(total)
