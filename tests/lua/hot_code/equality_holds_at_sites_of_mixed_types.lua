-- Equality and key lookup tell all types apart, whichever type the site was heated on. Values in a group are equal.
local long = ("x"):rep(50)
local always = { __eq = function() return true end }
local groups = {
  { 0, 0.0, -0.0 }, { 1, 1.0 }, { "1" }, { "" }, { false }, { true }, { long, ("x"):rep(25) .. ("x"):rep(25) },
  { long .. "y" }, { 1 << 53, 2.0 ^ 53 }, { (1 << 53) + 1 }, { math.maxinteger }, { 2.0 ^ 63 },
  { math.mininteger, -2.0 ^ 63 }, { 0x3ff0000000000000 }, { {} }, { print }, { function() end },
  { (coroutine.running()) }, { io.stdout },
}
local source = [[return function(a, b, set)
  return a == b, not (a ~= b), rawequal(a, b), set[b] == true, a == 1, a == "1"
end]]
for _, diet in ipairs({ { 1, 2 }, { 1.5, 1 }, { "a", "b" }, { {}, {} }, { false, true } }) do
  local compare, set = load(source)(), { [diet[1]] = true }
  for _ = 1, 2100 do compare(diet[1], diet[2], set) end
  for i, group in ipairs(groups) do
    for _, a in ipairs(group) do
      set = { [a] = true }
      for j, other in ipairs(groups) do
        for _, b in ipairs(other) do
          local equal, not_different, raw, found, is_one, is_text = compare(a, b, set)
          assert(equal == (i == j) and not_different == equal and raw == equal and found == equal)
          assert(is_one == (i == 2) and is_text == (i == 3))
        end
      end
    end
  end
  -- `__eq` is asked only about two tables.
  local agreeable = setmetatable({}, always)
  assert(compare(agreeable, {}, set) and compare({}, agreeable, set))
  assert(not compare(agreeable, 1, set) and not compare(io.stdout, agreeable, set) and not compare(agreeable, nil, set))
end
