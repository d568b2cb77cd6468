-- A tail call passes all its arguments to every kind of callee, whether or not the caller has a variable to close, and
-- however many of its registers they fill.
local function list(...) return select("#", ...) .. ":" .. table.concat({ ... }, ",") end
local function pair() return 7, 8 end
local callees = {
  list,
  setmetatable({}, { __call = function(_, ...) return list(...) end }),
  setmetatable({}, { __call = setmetatable({}, { __call = function(_, _, ...) return list(...) end }) }),
  coroutine.wrap(function(...)
    local text = list(...)
    while true do text = list(coroutine.yield(text)) end
  end),
}
local arguments = { [""] = "0:", ["x"] = "1:5", ["x, 1, 2"] = "3:5,1,2", ["x, pair()"] = "3:5,7,8", ["x, ..."] = "3:5,3,4" }

for _, callee in ipairs(callees) do
  for written, expected in pairs(arguments) do
    for _, capture in ipairs({ "", "kept[1] = function() return x end" }) do
      local parameters = written:find("...", 1, true) and "x, ..." or "x"
      local source = "local callee, pair, kept = ... return function(%s) %s return callee(%s) end"
      local caller = load(source:format(parameters, capture, written))(callee, pair, {})
      -- The loop inlines the caller. Through the table it is compiled for itself.
      for _ = 1, 4000 do assert(caller(5, 3, 4) == expected) end
      for _ = 1, 2500 do assert(select(2, pcall(caller, table.unpack({ 5, 3, 4 }))) == expected) end
    end
  end
end
