-- lua_getfield and lua_setfield on one record.
local native = require "native"

local body = { name = "probe", mass = 3, x = 0, y = 0, height = 0, speed_x = 1, speed_y = 2, speed_up = 3 }
native.move(body, 6000000)
print(body.x, body.y, body.height)
