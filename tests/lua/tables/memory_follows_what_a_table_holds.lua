local function used()
  collectgarbage()
  collectgarbage()
  return collectgarbage("count") * 1024
end

-- One constructor makes every instance, and a few wide ones come first and now and then.
local function bytes_each(period)
  local new = load "local fill = ... local object = {} fill(object) return object"
  local names = {}
  for i = 1, 20 do names[i] = "o.field" .. i .. " = 0" end
  local wide, all = load("local o = ... " .. table.concat(names, " ")), {}
  local function narrow(o) o.x, o.y = 1, 2 end
  for i = 1, 3000 do all[i] = false end
  local before = used()
  for i = 1, 3000 do
    if period and (i < 10 or i % period == 0) then new(wide) end
    all[i] = new(narrow)
  end
  return (used() - before) / #all
end
local alone = bytes_each(nil)
assert(bytes_each(20) < 1.5 * alone and bytes_each(500) < 1.5 * alone)

local emptiers = {
  function(t) for i = 1, #t do t[i] = nil end end,
  function(t) for i = #t, 1, -1 do t[i] = nil end end,
  function(t) for k in pairs(t) do t[k] = nil end return #t end,
}
local additions = {
  function(t) t.count = 0 end,
  function(t) t[true] = 0 end,
  function(t) t[-1] = 0 end,
  function(t) t[1 << 40] = 0 end,
}
for _, empty in ipairs(emptiers) do
  for _, add in ipairs(additions) do
    local before, t = used(), {}
    for i = 1, 10000 do t[i] = i end
    empty(t)
    add(t)
    assert(used() - before < 20000 and next(t) ~= nil)
  end
end
