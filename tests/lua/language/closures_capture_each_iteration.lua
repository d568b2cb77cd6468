local getters, i = {}, 0
::again::
do
  local copy = i
  getters[#getters + 1] = function() copy = copy + 10; return copy end
  i = i + 1
  if i < 2 then goto again end
end
for n = 1, 2 do getters[#getters + 1] = function() n = n + 100; return n end end
repeat
  local last = #getters
  getters[last + 1] = function() return last end
until last == 5
for _ = 1, 2 do
  for _, get in ipairs(getters) do io.write(get(), " ") end
end
local function spread(...) return select("#", ...), ... end
print(spread(spread(nil, nil)), (spread(1, 2)), #{ spread(1, 2) })
