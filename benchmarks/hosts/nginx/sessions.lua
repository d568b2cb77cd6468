-- A worker with a large heap: each request reads some of two million sessions, and replaces others.
local sessions, COUNT = {}, 2000000
local live, seed = {}, 1

---@param id integer
---@return table
local function new_session(id)
  return { user = "user-" .. id, started = seed, basket = { id % 100, id % 7, 3 } }
end

--- Makes the sessions, and says how many megabytes the heap has.
function sessions.fill()
  for id = 1, COUNT do live[id] = new_session(id) end
  collectgarbage()
  ngx.say(math.floor(collectgarbage("count") / 1024))
end

function sessions.serve()
  local lines = {}
  for nth = 1, 50 do
    seed = seed * 16807 % 2147483647
    local id = seed % COUNT + 1
    lines[nth] = live[id].user .. ": " .. table.concat(live[id].basket, ",") .. "\n"
    live[id] = new_session(id)
  end
  ngx.print(lines)
end

return sessions
