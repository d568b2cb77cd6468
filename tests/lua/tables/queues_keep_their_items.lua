-- The keys of a short queue take the entries of those that have left. Nothing may be lost, or seen twice.
for waiting = 0, 40 do
  for _, stride in ipairs { 1, 3, 1000 } do
    local queue = waiting % 2 == 0 and {} or { name = "jobs" }
    for item = 1, 150 do
      queue[item * stride] = { item }
      if item > waiting then
        assert(queue[(item - waiting) * stride][1] == item - waiting)
        queue[(item - waiting) * stride] = nil
      end
      if item % 50 == 0 then
        local count = 0
        for key, value in pairs(queue) do
          if key ~= "name" then
            assert(value[1] * stride == key and value[1] > item - waiting)
            count = count + 1
          end
        end
        assert(count == waiting)
      end
    end
  end
end
