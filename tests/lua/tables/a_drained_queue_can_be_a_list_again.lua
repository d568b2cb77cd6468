-- The lengths are those of both PUC Lua and LuaJIT, wherever the queue has stopped.
for passed = 10, 80 do
  for _, size in ipairs({ 17, 21, 23, 32, 34 }) do
    local t = { name = true }
    for key = 1, 7 do t[key] = true end
    for key = 1, passed do
      t[key + 3] = true
      t[key] = nil
    end
    for key = passed, passed + 3 do t[key] = nil end
    for key = size, 1, -1 do t[key] = true end
    t[1] = nil
    assert(#t == size)
  end
end
