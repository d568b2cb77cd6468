-- Optimized code need not join the message of an `assert` that holds. It does if that fails, has effects, or is given back.
local function check(condition, name) return (assert(condition, "no " .. name .. "!")) end
local function both(name) local _, message = assert(1, "no " .. name) return message end
for i = 1, 3000 do assert(check(i, "name") == i and check(true, i) and both(i) == "no " .. i) end

assert(select(2, pcall(check, false, "luck")):find "no luck!$")
assert(select(2, pcall(check, nil, 2.5)):find "no 2.5!$")
assert(select(2, pcall(check, true, {})):find "attempt to concatenate a table value")

local joins = 0
local counting = setmetatable({}, { __concat = function() joins = joins + 1 return "" end })
for _ = 1, 3000 do check(true, counting) end
assert(joins == 3000)
