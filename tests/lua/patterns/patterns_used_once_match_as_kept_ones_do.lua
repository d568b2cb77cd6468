-- More patterns than are kept, some of them made while another is in use.
for i = 1, 1500 do
  local key = "key" .. i
  local replaced = (key .. "=1," .. key .. "=2"):gsub(key .. "=(%d)", function(digit)
    return (digit .. key):match("^(%d)" .. key .. "$") .. ":" .. (key .. "!"):find(key .. "%p")
  end)
  assert(replaced == "1:1,2:1")
end

-- The literal start of an anchored pattern decides only where it must be there.
for _, pattern in ipairs { "^abc", "^abx", "^abx?", "^abx*c", "^abx-c", "^abx+", "^abcd", "^abcd?", "^ab$", "^a.c", "^^", "^" } do
  print(pattern, ("abc"):match(pattern), ("xabc"):find(pattern, 2))
end
print(pcall(string.match, "abc", "^ax["))
print(pcall(string.match, "abc", "^ab["))
print(("abc"):match("^", 4), ("abc"):match("^", 5))
