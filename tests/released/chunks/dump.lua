-- The released command ran this, to write an inner function that has upvalues and parameters.
local total
local function add(first, ...)
  print(select("#", ...), total)
  total = (total or 0) + first
  return total, debug.getlocal(1, 1)
end
for name, strip in pairs { ["dumped.luac"] = false, ["dumped-stripped.luac"] = true } do
  assert(io.open(name, "wb")):write(string.dump(add, strip)):close()
end
