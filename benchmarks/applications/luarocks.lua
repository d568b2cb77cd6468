-- LuaRocks, saving and loading a repository's manifest and resolving versions in it. Debian: luarocks.
dofile("support/setup.lua")
local persist, versions = require("luarocks.persist"), require("luarocks.core.vers")
local queries = require("luarocks.queries")
require("luarocks.core.cfg").arch = "linux-any"
local repository = {}
for rock = 1, 3000 do
  local releases = {}
  for release = 1, 1 + rock % 9 do
    local version = ("%d.%d.%d-%d"):format(release % 3, rock % 17, release, 1 + rock % 2)
    releases[version] = { { arch = "rockspec" }, { arch = "src" } }
  end
  repository["rock-" .. rock] = releases
end
local name = os.tmpname()
assert(persist.save_from_table(name, { repository = repository, modules = {}, commands = {} }))
local manifest, found = assert(persist.load_into_table(name)), 0
os.remove(name)
for rock, releases in pairs(manifest.repository) do
  local query = queries.from_dep_string(rock .. " >= 1.4, < 2.10")
  for version in pairs(releases) do
    if versions.match_constraints(versions.parse_version(version), query.constraints) then found = found + 1 end
  end
end
print(found)
