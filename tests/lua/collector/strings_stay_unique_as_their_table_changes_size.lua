-- The table of short strings is split when it is large, and joined again when most of them have died.
local names, numbers = {}, {}
for number = 1, 60000 do
  names[number] = "name" .. number
  if number % 100 == 0 then numbers[names[number]] = number end
end
for number = 1, 60000 do assert(rawequal(names[number], "name" .. number)) end
names = nil
for _ = 1, 4 do
  collectgarbage()
  for number = 100, 60000, 100 do assert(numbers["name" .. number] == number) end
end
