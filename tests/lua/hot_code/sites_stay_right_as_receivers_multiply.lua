-- Loads, stores, additions of fields, operators and calls stay right as a site meets ever more layouts, classes and
-- functions, tables with many or computed keys, and fields that have been cleared.
local function make(variety)
  local class = { __add = function(_, n) return n + variety end, kind = variety }
  class.__index = class
  class.get = load("return function(self) return self.value + " .. variety .. " end")()
  local fields = {}
  for i = 1, variety % 11 == 0 and 70 or variety % 7 do fields[i] = ("f%d_%d = 0,"):format(variety, i) end
  local build = load("return { " .. table.concat(fields) .. " value = 0, spare = 0 }")
  return function()
    local object = build()
    if variety % 5 == 0 then object[variety + 0.5] = true end
    if variety % 3 == 0 then object.value = nil end
    return setmetatable(object, class)
  end
end
local function use(object, variety, i)
  object.value = i
  assert(object.added == nil)
  object.added, object.spare = -i, nil
  assert(object.value == i and object.added == -i and object.spare == nil and object.kind == variety)
  assert(object:get() == i + variety and object + i == i + variety)
  assert(rawget(object, "value") == i and rawget(object, "kind") == nil)
end
local makers = {}
for variety = 1, 24 do makers[variety] = make(variety) end
for _, varieties in ipairs({ 1, 2, 6, 7, 24 }) do
  for i = 1, 2100 do use(makers[i % varieties + 1](), i % varieties + 1, i) end
end
