-- An inner loop that is run for several iterations of its outer loop at once gives what each would give alone, also when the
-- outer loop writes what the inner one reads. The twin of each has `while` loops, which never look ahead.
local function compile(outer, inner, round, result, ends)
  return assert(load(("local a, b, out, line, n = ... for i = 1, 2 do %s local s, t = 0.0, line[j] %s %s %s %s %s end"):format(
    outer, inner, round, ends[1], result, ends[2])))
end

local function given(n)
  local made = { a = {}, b = {}, out = {}, line = {} }
  for i = 1, 2 * n + 2 do made.line[i] = i * 0.3 - 4.1 end
  for i = 1, n do
    made.a[i], made.b[i], made.out[i] = {}, {}, {}
    for j = 1, n + 1 do made.a[i][j], made.b[i][j], made.out[i][j] = i / 7 - j, j / 3 + i * 0.1, 0.5 end
  end
  return made
end

local function outcome(nest, n, upset)
  local made = given(n)
  if upset then upset(made) end
  local parts = { tostring((pcall(nest, made.a, made.b, made.out, made.line, n))) }
  for _, list in ipairs { made.out[1], made.out[2], made.b[2], made.line } do
    for j = 1, n + 1 do parts[#parts + 1] = list[j] ~= list[j] and "nan" or ("%q"):format(list[j]) end
  end
  return table.concat(parts, " ")
end

local upsets = {
  function(made) made.out = made.b end,
  function(made) made.out = made.a end,
  function(made) made.out[2] = made.b[9] end,
  function(made) made.out[1] = made.line end,
  function(made) made.b[7][11], made.line[13] = 3, 4 end,
  function(made) made.b[7][18], made.line[22] = "2", false end,
  function(made) made.b[5][19], made.b[5][20], made.b[5][21], made.b[5][22] = nil, nil, nil, nil end,
  function(made) made.b[4] = setmetatable({}, { __index = made.line }) end,
}

for _, case in ipairs {
  { "s = s + a[i][k] * b[k][j]", "out[i][j] = s" },
  { "s = s + line[j + k] * a[i][k]", "out[i][j] = s" },
  { "s = s + line[j + n - k] t = t * 0.5 - b[k][j + 1]", "out[i][j] = s / t" },
  { "t = math.max(t, b[k][j] - j)", "out[i][j] = t" },
  { "s = s + line[j + k] / 64", "line[j + 2] = s" },
  { "s = s + b[k][j] / 64", "b[i][j + 1] = s" },
} do
  local nest = compile("for j = 1, n do", "for k = 1, n do", case[1], case[2], { "end", "end" })
  local twin = compile("local j = 1 while j <= n do", "local k = 1 while k <= n do", case[1], case[2],
    { "k = k + 1 end", "j = j + 1 end" })
  for _ = 1, 4 do outcome(nest, 24) end
  for _, n in ipairs { 2, 4, 9, 16, 17, 19, 35 } do assert(outcome(nest, n) == outcome(twin, n), case[1]) end
  for number, upset in ipairs(upsets) do
    assert(outcome(nest, 21, upset) == outcome(twin, 21, upset), case[1] .. " with upset " .. number)
  end
end
