-- What is moved out of a loop neither faults nor changes a result when the loop would never have reached it. Each loop has
-- another inside it, so that it is not peeled.
local function heat(f, ...)
  for _ = 1, 3000 do f(...) end
end
local strangers = { 7, 1.5, "text", true, print, {}, { y = 1 }, { x = "1" } }

-- A loop that ends before its first load.
local function before_load(p, n)
  local sum, i = 0, 0
  while i < n do
    sum, i = sum + p.x, i + 1
    for j = 1, 2 do sum = sum + j end
  end
  return sum
end
for _, p in ipairs(strangers) do
  heat(before_load, { x = 1 }, 3)
  assert(before_load(p, 0) == 0 and before_load(nil, 0) == 0)
end

-- A load behind a test of its object, and a division behind a test of its divisor.
local function behind_test(p, d)
  local sum = 0
  for _ = 1, 3 do
    for j = 1, 2 do sum = sum + j end
    if type(p) ~= "table" or d == 0 then break end
    sum = sum + p.inner.x + 12 // d
  end
  return sum
end
for _ = 1, 3000 do
  assert(behind_test({ inner = { x = 1 } }, 4) == 21)
  assert(behind_test(8, 4) == 3 and behind_test({ inner = { x = 1 } }, 0) == 3)
end

-- A value whose tag is checked on one path only, so that the tag is a phi and the payload is not.
local function retagged(p, n)
  local sum = 0
  for i = 1, 3 do
    if i > 2 then sum = sum + p.x end
    if i > n then break end
    sum = sum + p.x
    for j = 1, 2 do sum = sum + j end
  end
  return sum
end
local function through_field(box, n) return (retagged(box.value, n)) end
for _ = 1, 3000 do
  assert(through_field({ value = { x = 1 } }, 3) == 13)
  assert(through_field({ value = 8 }, 0) == 0)
end

-- The loop writes what it reads, under another name for the table or through a computed key.
local function aliased(p, q, key)
  local sum = 0
  for i = 1, 3 do
    sum = sum + p.x + p[1]
    q[key], q[1] = i, i
    for j = 1, 2 do sum = sum + j end
  end
  return sum
end
for _ = 1, 3000 do assert(aliased({ 0, x = 0 }, { 0, x = 0 }, "x") == 9) end
local same = { 0, x = 0 }
assert(aliased(same, same, "x") == 15)

-- A new field moves the slots of a table that the loop also reads.
local function growing(p, q)
  local sum = 0
  for i = 1, 3 do
    sum = sum + p.x
    if i == 1 then q.a, q.b, q.c, q.d, q.e = 1, 2, 3, 4, 5 end
    q.x = 10 * i
    for j = 1, 2 do sum = sum + j end
  end
  return sum
end
for _ = 1, 3000 do assert(growing({ x = 1 }, { x = 1 }) == 12) end
same = { x = 1 }
assert(growing(same, same) == 40)

-- A variable that has held objects is given only values without a payload. The loop then carries a tag that changes and a
-- payload that does not, and must not follow that before it has checked the tag.
local uses = {
  { "v.x", { x = 1 } }, { "v[1]", { 1 } }, { "v[n]", { [3] = 1, [1000] = 1 } }, { "#v", { 1 } }, { "#v", "a" },
  { "v:byte()", "a" }, { "t[v]", "x" },
}
local loops = {
  "for i = 1, n do sum = sum + USE v = w for j = 1, 2 do end end",
  "for i = 1, n do v = flip(i) for j = 1, 2 do v, w = w, v v, w = w, v end sum = sum + USE end",
}
for _, use in ipairs(uses) do
  for _, loop in ipairs(loops) do
    local plain, with_booleans = load([[
      local function f(v, w, flip, t, n)
        local sum = 0
        ]] .. loop:gsub("USE", use[1]) .. [[
        return sum
      end
      local function is_late(i) return i > 1 end
      is_late(1) is_late(2)
      return f, function(t, n) return (f(n < 2, n > 2, is_late, t, n)) end]])()
    local object, record = use[2], { x = 1 }
    local function same_object() return object end
    for _ = 1, 20 do plain(object, object, same_object, record, 3) end
    heat(with_booleans, record, 0)
    assert(not pcall(with_booleans, record, 3), use[1])
  end
end
