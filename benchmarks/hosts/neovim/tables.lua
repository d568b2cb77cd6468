-- Merging options, and filtering, grouping and copying diagnostics, with Neovim's own functions for tables.
local defaults = {
  window = { border = "single", size = { width = 80, height = 20 }, title = { text = "", position = "center" } },
  keys = { close = "q", accept = "<CR>", scroll = { up = "<C-u>", down = "<C-d>" } },
  sources = { "buffer", "path", "snippets" },
  delay = 100,
}

local diagnostics = {}
for nth = 1, 2000 do
  diagnostics[nth] = {
    source = "checker" .. nth % 7,
    severity = nth % 4 + 1,
    message = ("unused name item_%d in block %d"):format(nth, nth % 50),
    range = { start = { line = nth, character = nth % 40 }, ["end"] = { line = nth, character = nth % 40 + 5 } },
  }
end

local count = 0
for round = 1, 40 do
  for nth = 1, 500 do
    local options = vim.tbl_deep_extend("force", defaults, { window = { size = { width = nth } }, delay = round })
    count = count + options.window.size.width + vim.tbl_count(options.keys) + #vim.tbl_keys(options)
  end
  local copy, groups = vim.deepcopy(diagnostics), {}
  for _, item in ipairs(vim.tbl_filter(function(item) return item.severity <= round % 4 + 1 end, copy)) do
    groups[item.source] = groups[item.source] or {}
    table.insert(groups[item.source], vim.tbl_extend("keep", item, { words = vim.split(item.message, " ") }))
  end
  for _, group in pairs(groups) do
    count = count + #vim.tbl_map(function(item) return item.range.start.line end, group) + #vim.inspect(group[1])
  end
  count = count + (vim.deep_equal(copy, diagnostics) and 1 or 0)
end
return count
