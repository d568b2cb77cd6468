-- A stripped function's locals outlive the end of an inner block whose variable was captured.
local function chunk()
  local weak, kept, collects = setmetatable({}, { __mode = "v" }), {}, false
  local operand = setmetatable({}, { __add = function() return collects and collectgarbage() end })
  local function survives(object)
    local own = {}
    weak[1] = own
    do
      local captured = 1
      kept[1] = function() return captured end
    end
    local _ = object + 1
    return weak[1] ~= nil
  end
  for i = 1, 20000 do
    collects = i % 500 == 0
    assert(survives(operand), "a local in scope was collected")
  end
end
assert(load(string.dump(chunk, true)))()
