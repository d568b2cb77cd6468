-- A million suspended coroutines, for their peak memory.
local threads = {}
for index = 1, 1000000 do
  threads[index] = coroutine.create(function(first) return (coroutine.yield(first)) end)
  coroutine.resume(threads[index], index)
end
print(#threads)
