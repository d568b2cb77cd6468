-- Runs a loop's body in a numeric loop, which may run as vectors, and in a `while` loop, which never does. Both must do the same
-- to the bit. The body sees lists `a`, `b` and `c`, an index `i` with room for 4 keys on each side, and variables `k`, `s` and `at`.

local function text(value)
  if value ~= value then return "nan" end
  local is_float = type(value) == "number" and (not math.type or math.type(value) == "float")
  return is_float and string.format("%.17g float", value) or tostring(value)
end

local function outcome(loop, n, fill, upset)
  local given = { a = {}, b = {}, c = {}, k = fill(3), s = fill(5) }
  for i = 1, n + 8 do given.a[i], given.b[i], given.c[i] = fill(i), fill(i * 5 % 17 + 1), fill(40 - i) end
  if upset then upset(given) end
  local ok, s, at = pcall(loop, given.a, given.b, given.c, n, given.k, given.s)
  local parts = { ok and text(s) or "error", text(at) }
  for i = 1, n + 8 do parts[#parts + 1] = text(given.a[i]) .. " " .. text(given.b[i]) .. " " .. text(given.c[i]) end
  return table.concat(parts, "\n")
end

local function compile(head, body, tail)
  return assert(load("local a, b, c, n, k, s = ... local at = 2 " .. head .. " " .. body .. " " .. tail .. " return s, at"))
end

-- `fill` gives the usual value for a key. Each of `upsets` changes the arguments once, just after the loop has become hot.
return function(body, fill, upsets, is_downward)
  local head = is_downward and "for i = n + 4, 5, -1 do" or "for i = 5, n + 4 do"
  local twin = compile(is_downward and "local i = n + 4 while i >= 5 do" or "local i = 5 while i <= n + 4 do", body,
    is_downward and "i = i - 1 end" or "i = i + 1 end")
  local loop = compile(head, body, "end")
  local function agree(n, upset)
    local actual, expected = outcome(loop, n, fill, upset), outcome(twin, n, fill, upset)
    assert(actual == expected, body .. " differs at length " .. n)
  end
  local lists = { {}, {}, {} }
  for _ = 1, 14 do
    for i = 1, 408 do lists[1][i], lists[2][i], lists[3][i] = fill(i % 40), fill(i % 17 + 1), fill(i % 9) end
    pcall(loop, lists[1], lists[2], lists[3], 400, fill(3), fill(5))
  end
  for _, n in ipairs({ 1, 9, 10, 13, 18, 19, 39 }) do agree(n) end
  for _, upset in ipairs(upsets) do agree(39, upset) end
end
