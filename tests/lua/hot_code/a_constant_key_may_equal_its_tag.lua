for key = 0, 12 do
  local use = load(("local t = ... t[%d] = nil t[%d] = t[%d] or 1 return t[%d]"):format(key, key, key, key))
  local sparse = { [1000] = 0 }
  for _ = 1, 2500 do assert(use(sparse) == 1) end
end
