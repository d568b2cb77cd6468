-- A double-ended queue that grows into negative keys.
local size = tonumber(arg[1]) or 1

local deque, left, right, sum = {}, 0, -1, 0
for step = 1, 2000000 * size do
  local choice = step * 7919 % 10
  if choice < 3 then
    left = left - 1
    deque[left] = step
  elseif choice < 6 then
    right = right + 1
    deque[right] = step
  elseif left <= right and choice < 8 then
    sum = sum + deque[left]
    deque[left], left = nil, left + 1
  elseif left <= right then
    sum = sum + deque[right]
    deque[right], right = nil, right - 1
  end
end
print(sum)
