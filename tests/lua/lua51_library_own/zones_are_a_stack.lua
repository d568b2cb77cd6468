local zone = require "jit.zone"
zone "outer"
zone "inner"
assert(zone:get() == "inner" and zone() == "inner" and zone:get() == "outer")
zone:flush()
assert(zone:get() == nil and not pcall(zone))
