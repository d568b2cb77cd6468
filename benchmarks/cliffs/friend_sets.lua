-- Many sets of a few objects each.
local size = tonumber(arg[1]) or 1

local people, count, links = {}, 100000 * size, 0
for id = 1, count do people[id] = { id = id, friends = {} } end
for id, person in ipairs(people) do
  for step = 1, id % 6 do person.friends[people[(id * 37 + step * 101) % count + 1]] = true end
end
for _, person in ipairs(people) do
  for friend in pairs(person.friends) do links = links + friend.id % 3 end
end
print(links)
