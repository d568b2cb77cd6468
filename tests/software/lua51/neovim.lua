-- Edits a buffer, and uses the event loop, a thread, tree-sitter where it has a parser, and the FFI. Neovim runs it with no configuration.
local api, uv = vim.api, vim.uv or vim.loop
local function say(...) io.stdout:write(table.concat(vim.tbl_map(tostring, { ... }), " "), "\n") end

local lines = {}
for i = 1, 3000 do lines[i] = ("item %d of %s"):format(i, vim.fn.toupper("list")) end
api.nvim_buf_set_lines(0, 0, -1, true, lines)
local changes = 0
api.nvim_buf_attach(0, false, { on_lines = function() changes = changes + 1 end })
vim.cmd [[silent g/7 of/d]]
vim.cmd [[luado if linenr % 2 == 0 then return line:reverse() end]]
say(api.nvim_buf_line_count(0), changes, unpack(api.nvim_buf_get_lines(0, 5, 7, true)))

api.nvim_create_autocmd("User", { pattern = "Probe", callback = function(event) say("event", event.match) end })
vim.cmd "doautocmd User Probe"
say(vim.fn.luaeval("_A[1] / _A[2]", { 1, 4 }), vim.inspect(vim.json.decode '{"a":[1,2.5,null]}', { newline = "" }))
say(pcall(api.nvim_buf_get_lines, 99, 0, 1, true))
say(vim.mpack.decode(vim.mpack.encode { 2 ^ 53, "x" })[1], vim.regex "b\\+":match_str "abbc")

local results = {}
uv.new_work(function(count)
  local sum = 0
  for i = 1, count do sum = sum + i % 7 end
  return sum
end, function(sum) results[#results + 1] = sum end):queue(100000)
vim.defer_fn(coroutine.wrap(function() results.timer = true end), 5)
say(vim.wait(20000, function() return results[1] and results.timer end), results[1])

local has_parser, parser = pcall(vim.treesitter.get_string_parser, "int twice(int n) { return 2 * n; }", "c")
if has_parser then
  local query = (vim.treesitter.query.parse or vim.treesitter.parse_query)("c", "(identifier) @name")
  for _, node in query:iter_captures(parser:parse()[1]:root(), "") do say("identifier", node:range()) end
end

local ffi = require "ffi"
ffi.cdef "int vim_strsize(const char *text);"
local width = 0
for _ = 1, 5000 do width = width + ffi.C.vim_strsize "a\tb" end
say("width", width)
vim.cmd "qall!"
