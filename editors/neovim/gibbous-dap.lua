-- Sets nvim-dap up for Gibbous. Copy this file into ~/.config/nvim/plugin/.
local dap = require("dap")

---@param use fun(adapter: table)
---@param configuration { request: string, port: integer? }
function dap.adapters.gibbous(use, configuration)
  if configuration.request == "attach" then
    use({ type = "server", host = "127.0.0.1", port = configuration.port })
  else
    use({ type = "executable", command = "gibbous", args = { "--dap" } })
  end
end

dap.configurations.lua = {
  { type = "gibbous", request = "launch", name = "Run this file", program = "${file}", cwd = "${workspaceFolder}" },
  { type = "gibbous", request = "attach", name = "Attach to port 4711", port = 4711 },
}
