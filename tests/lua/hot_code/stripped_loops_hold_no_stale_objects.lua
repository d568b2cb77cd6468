-- A stripped function does not say which registers are variables. What an earlier call has left in the others does not
-- stay alive for as long as a hot loop runs.
for _, garbage in ipairs({ "{ n }", "function() return n end", "'n' .. n" }) do
  local source = [[
    local plant = ...
    local weak, n = plant(), 0
    while weak[1] and n < 3e7 do
      n = n + 1
      local garbage = ]] .. garbage .. [[

    end
    local a, b, c, d, e, f, g, h, i, j = weak[1]
    return a
  ]]
  local function plant()
    collectgarbage()
    local weak, object = setmetatable({}, { __mode = "v" }), {}
    local a, b, c, d, e, f, g = object, object, object, object, object, object, object
    weak[1] = a
    return weak
  end
  assert(load(string.dump(load(source), true))(plant) == nil, garbage)
end

local _, message = pcall(load(string.dump(load("local variable <close> = {}"), true)))
assert(message:find("variable '(temporary)' got a non-closable value", 1, true), message)
