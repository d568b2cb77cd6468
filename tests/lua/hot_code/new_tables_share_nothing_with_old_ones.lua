-- Each run of a constructor gives a table of its own with only what it lists, whether the earlier ones escaped, grew,
-- got metatables or were collected.
local function pass(...) return ... end
local constructors = {
  { function() return {} end, 0 },
  { function(v) return { v, v } end, 2 },
  { function(v) return { x = v, y = nil, v, nil } end, 2 },
  { function(v) return { [v] = v, [2] = nil } end, 1 },
  { function(v) return { pass(v, nil, v) } end, 2 },
  { function(v) return { v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v, v } end, 17 },
}
local class = { __index = function() return "inherited" end }
local source = [[
  local make, size, class = ...
  local previous
  for i = 1, 4300 do
    local t = make(i + 100)
    assert(t ~= previous and t.y == nil and t.z == nil and t[4] == (size > 4 and i + 100 or nil))
    assert(getmetatable(t) == nil)
    if i % 50 == 0 then
      local count = 0
      for _, value in pairs(t) do count = count + (value == i + 100 and 1 or 100) end
      assert(count == size)
    end
    t.y, t.z = true, true
    if i % 4 == 0 then
      for key = 1, 5 do t[key] = true end
      previous = setmetatable(t, class)
    end
    if i == 4200 then collectgarbage() end
  end]]
for _, constructor in ipairs(constructors) do load(source)(constructor[1], constructor[2], class) end
