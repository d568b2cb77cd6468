local Left, Right = {}, { __concat = function() return "right" end }
function Left.__concat(a, b) return a.size + b.size end
local a, b = setmetatable({ size = 1 }, Left), setmetatable({ size = 2 }, Right)
local function join(first, second) return first .. second end
local function warm(expected) for _ = 1, 1000 do assert(join(a, b) == expected) end end

warm(3)
assert(join(b, a) == "right" and join({}, b) == "right" and join("x", "y") == "xy" and not pcall(join, {}, {}))
Left.__concat = nil
warm("right")
function Left.__concat() return debug.getinfo(1, "n").name .. debug.getinfo(2, "l").currentline, "dropped" end
warm("concat4")
function Left.__concat(first) return coroutine.yield(first.size) end
local resume = coroutine.wrap(function() while true do assert(join(a, b) == "sent") end end)
for _ = 1, 1000 do assert(resume("sent") == 1) end
