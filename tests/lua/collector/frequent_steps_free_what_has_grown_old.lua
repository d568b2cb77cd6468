-- A game loop steps the collector in each frame, so what one frame makes survives a collection before it dies.
for _, mode in ipairs { "generational", "incremental" } do
  for _, state in ipairs { "restart", "stop" } do
    for _, size in ipairs(state == "stop" and { 10 } or { 0, 10 }) do
      collectgarbage(mode)
      collectgarbage()
      collectgarbage(state)
      local before, texts = collectgarbage("count"), {}
      for frame = 1, 400 do
        texts[frame % 2] = ("x"):rep(8000) .. frame
        collectgarbage("step", size)
      end
      assert(collectgarbage("count") - before < 1500, mode)
    end
  end
end
