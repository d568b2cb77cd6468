-- Each operation is heated on one kind of operands and then given every edge case. It must answer as a copy that has
-- never run does.
local min, max = math.mininteger, math.maxinteger
local edges = table.pack(0, 1, -1, 2, -3, 63, 64, -64, 255, 1 << 31, (1 << 53) + 1, min, max, 0.0, -0.0, 0.5, -2.5, 3.0,
  2.0 ^ 53, 2.0 ^ 63, -2.0 ^ 63, 1 / 0, -1 / 0, 0 / 0, "2", "", "abc", true, false, nil)
local diets = { { 7, 2 }, { 7.0, 2.0 }, { 7, 2.0 }, { 7.0, 2 }, { "abc", 2 }, { "7", "2" } }

local function outcome(ok, ...)
  local parts = { tostring(ok) }
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    parts[i + 1] = value ~= value and "nan" or string.format("%q", value)
  end
  return table.concat(parts, " ")
end

local function check(expression, seconds)
  local source = "return function(a, b) return " .. expression .. " end"
  local expected = {}
  for _, diet in ipairs(diets) do
    if pcall(load(source, "=f")(), diet[1], diet[2]) then
      local hot = load(source, "=f")()
      for i = 1, edges.n do
        for _ = 1, i == 1 and 2100 or 3 do pcall(hot, diet[1], diet[2]) end
        for j = 1, seconds do
          local a, b, key = edges[i], edges[j], i * 100 + j
          local is_familiar = math.type(a) == math.type(diet[1]) and (seconds == 1 or math.type(b) == math.type(diet[2]))
          if seconds == 1 then b = diet[2] end
          -- Other types would only teach the function to be general, and then its special code would go untested.
          if is_familiar then
            expected[key] = seconds > 1 and expected[key] or outcome(pcall(load(source, "=f")(), a, b))
            local found = outcome(pcall(hot, a, b))
            assert(found == expected[key], ("%s on %s, %s: %s, not %s"):format(expression, a, b, found, expected[key]))
          end
        end
      end
    end
  end
end

for operator in ("+ - * / // % ^ & | ~ << >> == ~= < <= > >= and or"):gmatch("%S+") do
  check("a " .. operator .. " b", edges.n)
  for constant in ("0 1 (-1) 2 7 (-8) 64 4294967296 0.5 2.0 (-3.0)"):gmatch("%S+") do
    check("a " .. operator .. " " .. constant, 1)
    check(constant .. " " .. operator .. " a", 1)
  end
end
for expression in ([[-a; ~a; not a; #a; type(a); math.type(a); math.abs(a); math.floor(a); math.ceil(a); math.sqrt(a);
math.tointeger(a); math.sin(a); math.cos(a); math.exp(a); math.log(a); tonumber(a); string.len(a); string.byte(a);
string.char(a); select(a, "x", "y", "z", 4, 5, 6, 7); ({ 1, 2, 3 })[a]; a // 1 | 0; a * 0; a - a; a == a]]):gmatch("[^;]+") do
  check(expression, 1)
end
for expression in ([[math.min(a, b); math.max(a, b); math.fmod(a, b); math.ult(a, b); rawequal(a, b); string.byte(a, b);
string.sub(a, b); string.sub("abcdefgh", a, b); string.sub(a, b, b); not (a < b); a + b - b; a < b and a or b]]):gmatch("[^;]+") do
  check(expression, edges.n)
end
