-- An operator that has met only metamethods, or that has given up guessing, treats numbers as a fresh one does. That
-- includes the sign of zero, and what a message handler is told of its caller.
local meta = {}
for name in ("add sub mul div mod idiv pow band bor bxor shl shr"):gmatch("%a+") do
  meta["__" .. name] = function() return 1 end
end
local object = setmetatable({}, meta)
local diets = { { object }, { object, "3" }, { object, "3", 2, 0.5, 0, true, 1e100 } }
local numbers = { -0.0, 0, 5, 2.5, math.mininteger }

local function describe(problem)
  local own = debug.getinfo(1, "n")
  return ("%s in %s '%s'"):format(problem, own.namewhat, own.name)
end
local function outcome(operation, value)
  local _, result = xpcall(operation, describe, value)
  return result ~= result and "nan" or ("%q"):format(result)
end

for operator in ("+ - * / % // ^ & << >>"):gmatch("%S+") do
  for _, form in ipairs({ "a ? 0", "0 ? a", "a ? 0.0", "a ? a" }) do
    local source = "local a = ... return " .. form:gsub("?", { ["?"] = operator })
    for _, diet in ipairs(diets) do
      local hot = load(source, "=f")
      for i = 1, 2200 do pcall(hot, diet[i % #diet + 1]) end
      for _, number in ipairs(numbers) do
        local found, expected = outcome(hot, number), outcome(load(source, "=f"), number)
        assert(found == expected, ("%s on %s: %s, not %s"):format(source, number, found, expected))
      end
    end
  end
end
