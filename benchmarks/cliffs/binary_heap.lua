-- A priority queue that clears its root before it moves the last item there.
local size = tonumber(arg[1]) or 1

local heap, state, sum = {}, 1, 0
for step = 1, 250000 * size do
  state = (state * 1103515245 + 12345) % 2147483648
  local child = #heap + 1
  heap[child] = state >> 8
  while child > 1 and heap[child // 2] > heap[child] do
    heap[child // 2], heap[child], child = heap[child], heap[child // 2], child // 2
  end
  if step > 1000 then
    local last, parent = #heap, 1
    sum, heap[1] = sum + heap[1], nil
    heap[1] = heap[last]
    heap[last] = nil
    while 2 * parent < last do
      local least = 2 * parent
      if least + 1 < last and heap[least + 1] < heap[least] then least = least + 1 end
      if heap[parent] <= heap[least] then break end
      heap[parent], heap[least], parent = heap[least], heap[parent], least
    end
  end
end
print(sum)
