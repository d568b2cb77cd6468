local cjson, safe = require "cjson", require "cjson.safe"

local total = 0
for i = 1, 2000 do
  local record = { id = i, tags = { "a", "b\n" .. i }, nested = { ratio = i / 4, none = cjson.null } }
  local copy = cjson.decode(cjson.encode(record))
  assert(copy.nested.none == cjson.null and copy.tags[2] == record.tags[2])
  total = total + copy.id + copy.nested.ratio
end
print(total, cjson.encode { 1, 2.5, "é", { true } }, cjson.decode '"\\u20ac"')
print(safe.decode "{1")
print(pcall(cjson.encode, { print }))
print(pcall(cjson.decode, ("["):rep(2000)))
