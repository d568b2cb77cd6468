-- Each of sysbench's threads has a state, which reaches the program through the FFI.
sysbench.cmdline.options = { size = { "Numbers in each event", 100 } }

local sum = 0

function event()
  for i = 1, sysbench.opt.size do sum = sum + i % 7 + sysbench.rand.uniform(1, 1) end
end

function thread_done()
  print("sum", sum, #sysbench.rand.string "###-@@@")
end
