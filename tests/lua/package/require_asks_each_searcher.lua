local show = require("show").show
package.path, package.cpath = "./?.none;./?/init.none", "./?.so"
show(require, "a.b")
package.preload.given = function(...) return table.concat({ ... }, " ") end
package.preload.silent = function() end
show(require, "given")
show(require, "given")
show(require, "silent")
table.insert(package.searchers, 1, function(name) return function(_, data) return data * 2 end, #name end)
show(require, "four")
table.remove(package.searchers, 1)
show(package.searchpath, "x-y", "?.a;;?.b", "-", "+")
show(package.searchpath, "show", "../?.none;../?.lua")
package.path = nil
show(require, "other")
package.searchers = nil
show(require, "other")
print(package.config, package.loaded._G == _G, package.loaded.string == string)
