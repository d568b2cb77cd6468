local function lengths(none)
  local filled = {}
  for i = 1, 100 do filled[i] = i end
  filled[66] = nil
  local appended = {}
  for i = 1, 100 do appended[#appended + 1] = i end
  appended[66] = nil
  local holed = { 1, 2, 3, none, 5 }
  return table.concat({ #{ 1, none, 3 }, #{ none, none, 3 }, #{ 1, 2, none, 4 }, #{ none, 2, 3, 4 }, #holed, #holed,
    #filled, #appended }, " ")
end
local first = lengths()
print(first)
for _ = 1, 100 do assert(lengths() == first) end

-- Keys that are chosen to mislead the search do not give an enormous length.
local powers = {}
for exponent = 62, 0, -1 do powers[1 << exponent] = true end
assert(#powers < 1 << 40 and powers[#powers] and not powers[#powers + 1])
