std = "max"
self = false
max_line_length = 130
-- It cannot parse Lua 5.5.
exclude_files = { "tests/lua/lua55", "tests/lua/lua55_own", "crates/compiler/tests/sampler/lua55.lua" }
-- It measures access to globals.
files["benchmarks/proxies.lua"] = { allow_defined_top = true, globals = { "changes" } }
-- Generated code uses their locals.
files["crates/xtask/src/abi/driver.lua"] = { ignore = { "211/last", "211/new" } }
files["crates/xtask/src/differential/*.lua"] = { ignore = { "211", "241" } }
-- Tests are odd on purpose, but one that reads a misspelt name may compare nil with nil and pass.
files["**/tests/**"] = { only = { "0", "113" }, allow_defined = true }
files["tests/software/hosts/magnet.lua"] = { read_globals = { "lighty" } }
files["tests/software/lua51"] = { globals = { "vim", "ngx", "love", "sysbench", "wrk", "get_option", "set_option" } }
files["tests/software/lua51/premake4.lua"] = {
  read_globals = { "solution", "configurations", "project", "kind", "language", "files", "defines" },
}
files["benchmarks/hosts"] = { read_globals = { "vim", "wrk" }, globals = { "ngx", "init", "request", "done" } }
files["crates/compiler/tests/sampler/sampler.lua"] = { read_globals = { "y" } }
