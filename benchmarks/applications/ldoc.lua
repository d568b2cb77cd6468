-- LDoc, writing the manual of Penlight. Debian: lua-ldoc, lua-penlight, lua-markdown.
local setup = dofile("support/setup.lua")
local folder = os.tmpname()
os.remove(folder)
rawset(_G, "arg", { [0] = "/usr/bin/ldoc", "--quiet", "--all", "--format", "plain", "--dir", folder, setup.root .. "pl" })
dofile("/usr/bin/ldoc")
print(#setup.list(folder .. "/*/*.html"))
require("pl.dir").rmtree(folder)
