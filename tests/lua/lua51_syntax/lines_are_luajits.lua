local sources = {
  "local a = 1\nlocal b = a\n+\na\n*\n2\n\nlocal c = -\na\n..\nb",
  "local a, b = 1, 2 if a\n>\nb\nthen\na = 1\nelseif\nb\nthen\nb = 1\nelse\nb = 2\nend",
  "local a = 2 while\na > 0\ndo\nif a == 1 then\nbreak\nend\na = a - 1\nend\na = 5",
  "local a = 0\nrepeat\na = a + 1\nuntil\na > 1\nwhile true do\na = a + 1\nif a > 3 then break end\nend\n\n",
  "local a for\ni\n=\n1\n,\n2\ndo\na = function() return i end\nend\nreturn a\n",
  "local a = 0\n::again::\na = a + 1\nif a < 2 then\ngoto\nagain\nend",
  "local a = 0\nwhile a < 2 do\na = a + 1\nif a == 1 then goto next end\na = 5\n::next::\nend",
  "local x = 1\nlocal t = {\n1,\nx,\nx\n,\n2,\na =\n3,\nb =\nx,\n{\nx\n},\n[x] = 1,\n4,\n}\n",
  "local t = {}\nlocal function f()\nend\nfunction\nt.f\n(\n)\nend\nreturn\nf\n",
}
for _, source in ipairs(sources) do
  local compiled, seen, active = loadstring(source, "=s"), {}, {}
  debug.sethook(function(_, line)
    if debug.getinfo(2, "S").source == "=s" then seen[#seen + 1] = line end
  end, "l")
  compiled()
  debug.sethook()
  local information = debug.getinfo(compiled, "SL")
  for line in pairs(information.activelines) do active[#active + 1] = line end
  table.sort(active)
  print(table.concat(seen, " "), "|", table.concat(active, " "), "|", information.lastlinedefined)
end

for _, source in ipairs {
  "local a = 1 return a\n+\n{}\n\n", "return -\n{\n}", "return 1 ..\n2 ..\n{}", "missing(\n1\n)", "return missing(\n1\n)",
  "local o = {} o\n:\nm(\n)", "for i = 1,\n{}\ndo end", "for k in\n1,\n2 do\nend", "function\na.b()\nend", "local t\nt.x =\n1",
} do
  print(select(2, pcall(loadstring(source, "=s"))))
end
