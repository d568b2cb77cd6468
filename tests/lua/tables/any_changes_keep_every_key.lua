-- Random stores, pops, fields and traversals, beside a model that has only string keys.
local seed = 1
local function random(n)
  seed = seed * 48271 % 2147483647
  return seed % n + 1
end

local function check(t, model)
  local count = 0
  for k, v in pairs(t) do
    assert(model[tostring(k)] == v)
    count = count + 1
  end
  for _ in pairs(model) do count = count - 1 end
  assert(count == 0)
  local length = #t
  assert((length == 0 or t[length] ~= nil) and t[length + 1] == nil)
  for i, v in ipairs(t) do assert(model[tostring(i)] == v) end
end

for round = 1, 150 do
  local t, model, span = round % 3 == 0 and { 1, 2, 3 } or {}, {}, 2 << round % 7
  for k, v in pairs(t) do model[tostring(k)] = v end
  local function set(k, v) t[k], model[tostring(k)] = v, v end
  local variety = round % 9 + 2
  for step = 1, 150 do
    local kind = random(variety)
    if kind == 1 then
      for _ = 1, random(4) do set(#t + 1, step % 2 == 0 and step or { step }) end
    elseif kind == 2 and #t > 0 then
      local last = tostring(#t)
      assert(table.remove(t) == model[last])
      model[last] = nil
    elseif kind == 3 then
      set(#t, nil)
    elseif kind == 4 then
      set(random(span), nil)
    elseif kind == 5 then
      set(random(span), step)
    elseif kind == 6 then
      if step % 2 == 0 then t.a, model.a = step, step else t.b, model.b = step, step end
    elseif kind == 7 then
      set(random(span * 8) - 3, step)
    elseif kind == 8 then
      set("key" .. random(span), step % 3 ~= 0 and step or nil)
    elseif kind == 9 then
      local k = next(t)
      while k ~= nil do
        if random(2) == 1 then set(k, nil) set(#t, nil) end
        k = next(t, k)
      end
    elseif kind == 10 then
      for k in pairs(t) do if random(3) == 1 then set(k, nil) end end
    end
    local probe = random(span + 2) - 1
    assert(t[probe] == model[tostring(probe)])
    if step % 30 == 0 then check(t, model) end
  end
end
