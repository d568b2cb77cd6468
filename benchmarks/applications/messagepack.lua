-- lua-MessagePack, packing and unpacking records. Debian: lua-messagepack.
dofile("support/setup.lua")
-- Its other edition is for the Luas that have integers.
local pack = dofile("/usr/share/lua/" .. (_VERSION == "Lua 5.1" and "5.1" or "5.3") .. "/MessagePack.lua")
local count = 0
for id = 1, 30000 do
  local place = { north = id / 7, east = -id / 3 }
  local record = { id = id, name = "user" .. id, tags = { "a", "b", id % 7 }, active = id % 2 == 0, place = place }
  count = count + #pack.unpack(pack.pack(record)).name
end
print(count)
