-- A numeric loop runs the right number of times at the edges of both number types, with constant or variable steps.
local min, max, huge = math.mininteger, math.maxinteger, math.huge
-- The start, the limit, the step, and then the count and the last value. Counting stops at 5.
local cases = {
  { max - 1, max, 1, 2, max }, { max, max, 1, 1, max }, { max, min, 1, 0 }, { min, max, 1, 5, min + 4 },
  { max - 1, huge, 1, 2, max }, { max - 1, 2.0 ^ 63, 1, 2, max }, { min, -huge, 1, 0 }, { min, -2.0 ^ 63, 1, 1, min },
  { 1, 2.9, 1, 2, 2 }, { -3, -1.1, 1, 2, -2 }, { 1, 0 / 0, 1, 0 }, { 1.0, 2, 1, 2, 2.0 },
  { min + 1, min, -1, 2, min }, { min + 1, -huge, -1, 2, min }, { max, huge, -1, 0 }, { 3, 1.1, -1, 2, 2 },
  { max - 4, max, 3, 2, max - 1 }, { max - 3, max, 3, 2, max }, { min + 4, min, -3, 2, min + 1 },
  { min, max, max, 3, max - 1 }, { 0, max, max, 2, max }, { max, min, min, 2, -1 }, { 0, min, min, 2, min },
  { 0, 1, 0.5, 3, 1.0 }, { 1, 0, 0.5, 0 }, { 2.0 ^ 63, huge, 0.5, 5, 2.0 ^ 63 }, { 1, 0, -0.75, 2, 0.25 },
}
local function heat(step_text, step)
  local walk = load([[return function(start, limit, step)
    local count, last = 0, nil
    for i = start, limit, ]] .. step_text .. [[ do
      count, last = count + 1, i
      i = nil
      if count == 5 then break end
    end
    return count, last
  end]])()
  for _ = 1, 2100 do walk(0, step, step) end
  return walk
end
local variable, constant = heat("step", 1), {}
for index, case in ipairs(cases) do
  local start, limit, step = case[1], case[2], case[3]
  constant[step] = constant[step] or heat(("%q"):format(step), step)
  for _, walk in ipairs({ variable, constant[step] }) do
    local count, last = walk(start, limit, step)
    assert(count == case[4] and last == case[5] and math.type(last or 0) == math.type(case[5] or 0), index)
  end
end
assert(select(2, pcall(variable, 1, 2, 0)):find("'for' step is zero"))
