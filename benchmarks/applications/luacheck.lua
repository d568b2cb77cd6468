-- luacheck, checking Penlight. Debian: lua-check, lua-penlight.
local sources = dofile("support/setup.lua").sources()
print(require("luacheck").check_strings(sources).warnings)
