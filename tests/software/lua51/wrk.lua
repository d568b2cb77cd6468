-- Stops after 2,000 responses. wrk's own Lua is LuaJIT's bytecode.
local threads, sent = {}, 0
good = 0

function setup(thread)
  threads[#threads + 1] = thread
end

function request()
  sent = sent + 1
  return wrk.format("GET", "/sum?n=" .. sent % 100)
end

function response(status, headers)
  if status == 200 and headers["X-Sum"] then good = good + 1 end
  if good == 2000 then wrk.thread:stop() end
end

function done()
  print("good", threads[1]:get "good" >= 2000)
end
