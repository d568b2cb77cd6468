-- Shows what another program gets from Neovim, and whether a second Neovim is on Gibbous, with its JIT on.
io.stdout:write(vim.fn.system "env | grep -E '^(LD_PRELOAD|LD_AUDIT|GIBBOUS_HOST|GIBBOUS_OPTIONS)'")
local probe = "lua io.stdout:write(tostring(pcall(require, 'gibbous')), ' ', tostring(jit.status()), '\\n')"
io.stdout:write(vim.fn.system { vim.v.progpath, "--clean", "-n", "--headless", "-c", probe, "-c", "qall" })
