-- What the drivers share. It puts Debian's pure Lua libraries on the path, and its C modules for this engine.
local root = "/usr/share/lua/5.1/"
package.path = root .. "?.lua;" .. root .. "?/init.lua"
for _, processor in ipairs({ "x86_64", "aarch64" }) do
  package.cpath = "/usr/lib/" .. processor .. "-linux-gnu/lua/" .. _VERSION:match("%d.%d") .. "/?.so;" .. package.cpath
end

local setup = { root = root }

--- The exit code by which a driver tells the runner that it cannot run here.
setup.SKIPPED = 77

---@param pattern string A shell pattern.
---@return string[]
function setup.list(pattern)
  local names = {}
  for name in assert(io.popen("ls -d " .. pattern)):lines() do names[#names + 1] = name end
  return names
end

---@param name string
---@return string
function setup.read(name)
  local file = assert(io.open(name))
  local text = file:read("*a")
  file:close()
  return text
end

--- The sources of Penlight, as input.
---@return string[]
function setup.sources()
  local sources = {}
  for index, name in ipairs(setup.list(root .. "pl/*.lua")) do sources[index] = setup.read(name) end
  return sources
end

--- Goes into a program's folder under `$APPLICATIONS`, and puts `libraries` there on the path.
---@param folder string
---@param libraries string
function setup.enter(folder, libraries)
  local all = os.getenv("APPLICATIONS")
  if not all or not require("lfs").chdir(all .. "/" .. folder) then os.exit(setup.SKIPPED) end
  package.path = libraries .. "/?.lua;" .. libraries .. "/?/init.lua;" .. package.path
  package.cpath = "./?.so;" .. package.cpath
end

return setup
