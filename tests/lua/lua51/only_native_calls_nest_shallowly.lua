local function protected(depth) return depth == 0 and 0 or 1 + select(2, pcall(protected, depth - 1)) end
local inherited = setmetatable({}, { __index = function(self, depth) return depth == 0 and 0 or 1 + self[depth - 1] end })
local function resumed(depth) return depth == 0 and 0 or 1 + coroutine.wrap(resumed)(depth - 1) end
local function compiled(depth) return depth == 0 and load "return 0"() or 1 + select(2, pcall(compiled, depth - 1)) end
print(protected(3000), inherited[3000], resumed(1000), compiled(300))

local function substituted(depth)
  return depth == 0 and "" or ("a"):gsub("a", function() return substituted(depth - 1) .. "b" end)
end
print(#substituted(30))
print(select(2, pcall(function() return inherited[-1] end)):match "stack overflow")
print(xpcall(error, error))
