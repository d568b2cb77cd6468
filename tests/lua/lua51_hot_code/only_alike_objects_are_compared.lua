local function yes() return true end
local first, second = { __eq = yes, __lt = yes, __len = yes }, { __eq = yes, __lt = yes }
local unlike = { __eq = function() return true end, __lt = function() return true end }
local function equal(a, b) return a == b end
local function less(a, b) return a < b end
local function at_most(a, b) return a <= b end
local function length(a) return #a end

local a, b = setmetatable({ 1, 2 }, first), setmetatable({}, first)
for _ = 1, 2100 do assert(equal(a, b) and less(a, b) and not at_most(a, b) and length(a) == 2) end
for _, other in ipairs { setmetatable({}, second), setmetatable({}, unlike), {}, 1 } do
  for _ = 1, 100 do pcall(less, a, other) end
  print(equal(a, other), select(2, pcall(less, a, other)), select(2, pcall(at_most, a, other)))
end
