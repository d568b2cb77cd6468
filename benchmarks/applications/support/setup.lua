-- Puts Debian's pure Lua libraries on the path, and gives the sources of Penlight as input.
local root = "/usr/share/lua/5.1/"
package.path = root .. "?.lua;" .. root .. "?/init.lua;" .. package.path

---@return string[]
return function()
  local sources = {}
  for name in assert(io.popen("ls " .. root .. "pl/*.lua")):lines() do
    local file = assert(io.open(name))
    sources[#sources + 1] = file:read("*a")
    file:close()
  end
  return sources
end
