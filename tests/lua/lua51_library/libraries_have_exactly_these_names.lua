local function names(library)
  local list = {}
  for name in pairs(library) do list[#list + 1] = name end
  table.sort(list)
  return table.concat(list, " ")
end

for _, library in ipairs { "_G", "bit", "coroutine", "debug", "io", "jit", "os", "package", "string", "table" } do
  print(library, names(package.loaded[library]))
end
print(names(package.loaded))
