-- The chunks are LuaJIT 2.1.1787165859's, from `luajit -bg`, `-bs` and `-bgW` in their folder.
-- As on LuaJIT, a chunk's template has less room than the source's, so `#object` finds another border.
local function read(name)
  local file = assert(io.open("chunks/sampler." .. name, "rb"))
  local contents = file:read "*a"
  file:close()
  return contents
end
local function show(compiled)
  local results, fail = assert(compiled)()
  for index, value in ipairs(results) do results[index] = tostring(value) end
  print(table.concat(results, " "), select(2, pcall(fail)))
end
for _, name in ipairs { "source", "full", "stripped", "narrow" } do
  local compiled = loadstring(read(name), "@sampler.source")
  show(compiled)
  show(loadstring(string.dump(compiled)))
end

local chunk = read "stripped"
for length = 5, #chunk - 1, 7 do
  assert(select(2, loadstring(chunk:sub(1, length), "=cut")) == "cut: cannot load malformed bytecode")
end
print(loadstring("\27LJ\1\0", "=old"))
print(loadstring("\27LJ\2\32", "=new"))
