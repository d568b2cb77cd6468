std = "max"
self = false
max_line_length = 130
-- It measures access to globals.
files["benchmarks/proxies.lua"] = { allow_defined_top = true, globals = { "changes" } }
