-- A loop whose bounds checks were made before it gives what the interpreter would, for ranges that leave the list, that wrap
-- around, or that the loop does not finish.
local min, max = math.mininteger, math.maxinteger
local list = { 1, 2, 3, 4, 5, 6 }
local function expected(from, to, step, offset)
  local sum, count = 0, 0
  for i = from, to, step do
    local key = i + offset
    if key < 1 or key > #list then return false end
    sum, count = sum + key, count + 1
    if count == 8 then break end
  end
  return sum
end
local ranges = {
  { 1, 7, 0 }, { 0, 6, 0 }, { 1, 6, 1 }, { 1, 6, -1 }, { 1, max, 0 }, { min, 6, 0 },
  { min, max, min + 3 }, { min + 2, max, min + 1 }, { max - 5, max, min + 7 }, { min, min + 5, min + 1 },
}
for _, step in ipairs({ 1, -1, 2, -2 }) do
  for _, step_text in ipairs({ step, "step" }) do
    for _, inner in ipairs({ "", "for _ = 1, 1 do end" }) do
      for _, range in ipairs(ranges) do
        local walk = load([[local t, from, to, step, offset = ...
          local sum, count = 0, 0
          for i = from, to, ]] .. step_text .. [[ do
            sum, count = sum + t[i + offset], count + 1 ]] .. inner .. [[
            if count == 8 then break end
          end
          return sum]])
        local function agrees(from, to, offset)
          if step < 0 then from, to = to, from end
          local ok, sum = pcall(walk, list, from, to, step, offset)
          assert((ok and sum) == expected(from, to, step, offset))
        end
        for _ = 1, 12 do agrees(1, 6, 0) end
        agrees(table.unpack(range))
      end
    end
  end
end

-- The list that is read may be the one that grows, or the one that shrinks.
local function copy(from, to, n)
  for i = 1, n do to[#to + 1] = from[i] + 1 end
  return to[#to]
end
local function drain(from, other, n)
  local sum = 0
  for i = 1, n do
    sum = sum + from[i]
    table.remove(other)
  end
  return sum
end
for _ = 1, 3000 do assert(copy(list, {}, 6) == 7 and drain(list, { 1, 2, 3, 4, 5, 6 }, 6) == 21) end
local same = { 1, 2 }
assert(copy(same, same, 40) == 22)
same = { 1, 2, 3, 4, 5, 6 }
assert(not pcall(drain, same, same, 6) and #same == 3)
