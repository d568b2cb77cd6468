-- Checks each response. wrk's own Lua is LuaJIT's bytecode.
local threads, sent = {}, 0
good, bad = 0, 0

function setup(thread)
  threads[#threads + 1] = thread
end

function request()
  sent = sent + 1
  return wrk.format("GET", "/sum?n=" .. sent % 100)
end

function response(status, headers)
  if status == 200 and headers["X-Sum"] then good = good + 1 else bad = bad + 1 end
end

function done()
  print("good", threads[1]:get "good" > 0, threads[1]:get "bad")
end
