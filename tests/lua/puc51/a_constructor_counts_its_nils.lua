local function pass(...)
  local values = { ... }
  return unpack(values)
end

for round = 1, 300 do
  assert(select("#", pass(true, nil, round)) == 3)
  assert(#{ 1, nil, 3 } == 3 and #{ round, nil, nil, round } == 4 and #{ round, nil } == 1)
end
