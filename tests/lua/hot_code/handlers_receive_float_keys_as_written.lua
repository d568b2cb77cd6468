-- `__index` and `__newindex` receive a float key as it was written, though a lookup takes it for an integer.
local seen
local echo = setmetatable({}, { __index = function(_, key) return key end, __newindex = function(_, key) seen = key end })
local heir = setmetatable({}, { __index = echo, __newindex = echo })
for i = 1, 6000 do
  local key = i + 0.0
  assert(math.type(echo[key]) == "float" and math.type(heir[key]) == "float")
  assert(1 / echo[-0.0 * i] < 0)
  echo[key] = true
  assert(math.type(seen) == "float")
end
