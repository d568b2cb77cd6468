-- Values that trade places in a hot loop all arrive: in cycles longer than there are registers, of mixed types, and
-- between locals, upvalues, fields and elements.
local function check(count, shift, place, value)
  local places, rotated, initial = {}, {}, {}
  for i = 1, count do places[i], initial[i] = place(i), value(i) end
  for i = 1, count do rotated[i] = places[(i + shift - 1) % count + 1] end
  local all, locals = table.concat(places, ", "), {}
  for i = 1, count do locals[i] = "v" .. i end
  local results = { load(([[
    local up1, up2, up3, up4, up5, up6
    return function(...)
      local t, %s = {}
      %s = ...
      for _ = 1, 5003 do %s = %s end
      return %s
    end]]):format(table.concat(locals, ", "), all, all, table.concat(rotated, ", "), all))()(table.unpack(initial)) }
  for i = 1, count do assert(results[i] == initial[(i + 5003 * shift - 1) % count + 1], all) end
end
local function local_variable(i) return "v" .. i end
local function anywhere(i) return ({ "v%d", "up%d", "t.f%d", "t[%d]" })[i % 4 + 1]:format(i) end
local kinds = {
  function(i) return i end,
  function(i) return i + 0.5 end,
  function(i) return ({ i, i + 0.5, "s" .. i, {} })[i % 4 + 1] end,
}
for _, value in ipairs(kinds) do
  check(2, 1, local_variable, value)
  check(6, 2, local_variable, value)
  check(20, 1, local_variable, value)
  check(6, 1, anywhere, value)
end

-- A target's table and key are those from before the assignment.
local list, index, node = {}, 1, {}
for i = 1, 5000 do
  local previous = node
  index, list[index], node, node.next = index + 1, i, {}, i
  assert(list[i] == i and previous.next == i and node.next == nil)
end
