local is_gibbous, module = pcall(require, "gibbous")
assert(is_gibbous == pcall(require, "table.new") and rawget(_G, "gibbous") == nil)
assert(not is_gibbous or module.version:find "^%d+%.%d+%.%d+")

package.loaded.gibbous, package.preload.gibbous = nil, function() return "the program's own" end
assert(require "gibbous" == "the program's own")
