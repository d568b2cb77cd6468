-- Each of luv's threads makes a state of its own. They get hot and collect garbage at the same time, in the script's dialect.
local uv = require "luv"

local function count_words(index, report)
  local counts, total = {}, 0
  for i = 1, 20000 do
    local word = "word" .. i * index % 97
    counts[word] = { count = (counts[word] and counts[word].count or 0) + 1 }
  end
  for word, entry in pairs(counts) do total = total + #word * entry.count end
  report:send(string.format("%s counted %d", _VERSION, total))
end

-- Messages to one handle may be merged, so each thread has its own.
local threads, reports, lines = {}, {}, {}
for index = 1, 4 do
  reports[index] = uv.new_async(function(line)
    lines[index] = line
    reports[index]:close()
  end)
  threads[index] = uv.new_thread(count_words, index, reports[index])
end
for _, thread in ipairs(threads) do thread:join() end
uv.run()
print(table.concat(lines, "\n"))
