getmetatable("").__tostring = function() return "handled" end
assert(tostring("text") == "text")
print("text")
