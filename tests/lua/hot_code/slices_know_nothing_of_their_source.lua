-- A slice, or a string that a longer one was made from, ends where it ends for every string function.
local function check(slice, length, first)
  assert(#slice == length and slice:byte(length + 1) == nil and slice:sub(length + 1, length + 1) == "")
  assert(slice:byte(1) == first and slice:byte(-1) == 55 and slice:byte(0) == nil and slice:sub(0, 0) == "")
  assert(not slice:find("9", 1, true) and not slice:find("%d", length + 1) and slice:find("", length + 1) == length + 1)
  assert(slice:find("7$") == length and slice:match("()7%f[^%d]") == length)
  assert(slice:match("^()" .. slice:sub(1, 1)) == 1)
  assert(slice < slice .. "9" and slice ~= slice .. "9" and utf8.len(slice) == length)
end
local source = "999" .. "12345607" .. "999"
for i = 1, 2400 do
  local start = i < 2200 and 4 or 4 + i % 6
  local slice = source:sub(start, i % 2 == 0 and 11 or -4)
  check(slice, 12 - start, 45 + start)
  assert(tonumber(slice) == 12345607 % 10 ^ (12 - start))
end

-- Strings that grow by appending may share their bytes.
local prefixes = { ("0"):rep(200) .. "7" }
for i = 2, 40 do prefixes[i] = prefixes[i - 1] .. "07" end
for i, prefix in ipairs(prefixes) do
  check(prefix, 199 + 2 * i, 48)
  assert((prefix .. "9"):sub(-2) == "79" and (i == 1 or prefix:sub(1, -3) == prefixes[i - 1]))
end
assert(tonumber(prefixes[3]) == 70707 and load("return " .. prefixes[4])() == 7070707)
