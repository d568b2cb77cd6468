-- For wrk: varied requests under the path that it was given. It prints the longest latency in microseconds.
local categories, requests, sent = { "garden", "kitchen", "office", "workshop" }, {}, 0

function init()
  for nth = 1, 120 do
    local query = ("limit=%d&below=%d&order=%s&user=u%d@example.org"):format(10 + nth % 20, 2000 + nth * 50,
      nth % 3 == 0 and "id" or "cents", nth)
    requests[nth] = wrk.format("GET", wrk.path .. "/" .. categories[nth % 4 + 1] .. "/products?" .. query)
  end
end

---@return string
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

---@param summary table
---@param latency table
function done(summary, latency)
  for kind, count in pairs(summary.errors) do assert(count == 0, kind) end
  print("longest", latency.max)
end
