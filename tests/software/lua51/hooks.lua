-- ELinks runs this as it starts, and gives it functions of its own.
local function count(limit)
  local sum = 0
  for i = 1, tonumber(limit) do sum = sum + i % 7 end
  return sum
end

set_option("document.dump.header", "sum " .. setfenv(count, { tonumber = tonumber })("100000") .. "\n")

function quit_hook()
  print("margin", get_option "document.browse.margin_width")
end
