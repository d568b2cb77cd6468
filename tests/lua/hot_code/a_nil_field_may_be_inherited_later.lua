-- Code that has found nothing to inherit for a nil field sees a default that comes later, and objects of another class.
local Node, Other = {}, { next = "other" }
Node.__index, Other.__index = Node, Other
local function make(class, following) return setmetatable({ value = 1, next = following }, class) end
local function after(node) return node.next end
local last = make(Node)
local first = make(Node, last)
for _ = 1, 3000 do assert(after(first) == last and after(last) == nil) end
assert(after(make(Other, last)) == last and after(make(Other)) == "other" and after(make(nil)) == nil)
for _ = 1, 3000 do assert(after(first) == last and after(last) == nil) end
Node.next = "default"
assert(after(first) == last and after(last) == "default")
