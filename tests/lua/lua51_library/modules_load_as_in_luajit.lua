local show = require("show").show
package.path, package.cpath = "nowhere/?.lua;;?/none.lua", ""

package.preload["outer.inner"] = loadstring [[
  module(..., package.seeall, function(own) own.option = true end)
  function describe() return _NAME, _PACKAGE, _M == getfenv(), type(option) end
]]
print(select("#", require "outer.inner"), require("outer.inner").describe())
print(package.loaded["outer.inner"] == _G.outer.inner)
taken = 1
show(function() module "taken.part" end)
show(module, "lonely")

package.preload.quiet = function(...) print(...) end
print(require "quiet", require "quiet")
package.preload.circle = function() return (require "circle") end
show(require, "circle")
show(require, "circle")
show(require, "no.such")
show(package.searchpath, "a.b", "?.x;;?.y")
table.insert(package.loaders, function(name) return function() return name .. "!" end end)
print(require "any")

local unload = package.preload.ffi
package.preload.ffi, package.loaders[5] = nil, nil
print((pcall(require, "ffi")))
package.preload.ffi = unload
