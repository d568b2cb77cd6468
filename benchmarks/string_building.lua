-- Making strings: appending, buffers, formatting, and numbers to and from text.
local total = 0
for round = 1, 420 do
  local appended = ""
  for i = 1, 1000 do appended = appended .. "item " .. i .. ";" end

  local rows = {}
  for i = 1, 600 do
    rows[#rows + 1] = string.format("%5d | %-8s | %8.3f | %x", i, "row" .. round, i / 7, i * round)
  end
  local report = table.concat(rows, "\n")

  for i = 1, 600 do
    total = total + #tostring(i + 0.25) + tonumber(tostring(i * round)) % 7 + #("-"):rep(i % 20)
  end
  total = total + #appended + #report + report:upper():reverse():byte(round)
end
print(total)
