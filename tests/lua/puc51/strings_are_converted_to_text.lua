getmetatable("").__tostring = function() return "handled" end
assert(tostring("text") == "handled")
print("text")
