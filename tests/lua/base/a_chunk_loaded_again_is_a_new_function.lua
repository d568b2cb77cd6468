-- Loads of the same text may share bytecode, and nothing else.

local text = "count = (count or 0) + 1 return count, function() return count end"
local made = {}
for i = 1, 6 do made[i] = assert(load(text, "=same", "t", { count = 10 * i })) end
for i = 2, 6 do assert(made[i] ~= made[i - 1] and debug.upvalueid(made[i], 1) ~= debug.upvalueid(made[i - 1], 1)) end
for i = 1, 6 do
  local count, get = made[i]()
  assert(count == 10 * i + 1 and get() == count)
end

-- The mode and the name are those of each load.
print(load(text, "=same", "b"))
print(debug.getinfo(load(text, "=other"), "S").source)
local binary = string.dump(made[1])
for _ = 1, 4 do assert(load(binary, "=same", "b", {})() == 1) end
print(load(binary, "=same", "t"))

-- Syntax may nest less deeply where more calls are in progress.
local nested = "return " .. ("("):rep(150) .. "1" .. (")"):rep(150)
for _ = 1, 4 do assert(load(nested, "=nested")) end
local function load_under(calls)
  if calls == 0 then return load(nested, "=nested") ~= nil end
  return (select(2, pcall(load_under, calls - 1)))
end
print(load_under(1), load_under(100))
