-- A variable that is in scope keeps its value alive in a hot loop, though nothing records that it is in scope.
local function churn()
  local weak, kept, last = setmetatable({}, { __mode = "v" }), {}, nil
  weak[1] = kept
  for index = 1, 200000 do
    last = { index }
    weak[2] = last
  end
  return weak[1] ~= nil
end
assert(load(string.dump(churn, true))())
