-- ELinks calls this with each page, before it lays the page out.
function pre_format_html_hook(_, html)
  local function count(limit)
    local sum = 0
    for i = 1, tonumber(limit) do sum = sum + i % 7 end
    return "sum " .. sum
  end
  return (html:gsub("{(%d+)}", setfenv(count, { tonumber = tonumber })))
end
