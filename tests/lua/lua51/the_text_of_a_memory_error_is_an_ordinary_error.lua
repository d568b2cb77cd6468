local ok, message = xpcall(function() error("not enough memory", 0) end, function(text) return "handled: " .. text end)
assert(not ok and message == "handled: not enough memory")
