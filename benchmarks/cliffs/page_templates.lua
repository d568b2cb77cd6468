-- Compiles a template for each page, and runs it once in an environment of its own.
local scale = tonumber(arg and arg[1]) or 1

local template = [[
  local parts = { "<title>", heading, "</title>" }
  for position, row in ipairs(rows) do
    parts[#parts + 1] = "<tr id=" .. position .. "><td>" .. row.label .. "</td><td>" .. row.amount .. "</td></tr>"
  end
  return table.concat(parts) .. ]]

local inherit, checksum = { __index = _G }, 0
for page = 1, 15000 * scale do
  local rows = { { label = "net", amount = page }, { label = "tax", amount = 7 } }
  local environment = setmetatable({ heading = "Page " .. page, rows = rows }, inherit)
  checksum = checksum + #assert(load(template .. page, "=page", "t", environment))()
end
print(checksum)
