-- argparse, building parsers, their help and a result. Debian: lua-argparse.
dofile("support/setup.lua")
local argparse = require("argparse")
local length = 0
for _ = 1, 2000 do
  local parser = argparse("tool", "A tool.")
  parser:argument("input")
  for number = 1, 10 do
    parser:option("--option" .. number, "An option."):default("1")
    parser:flag("--flag" .. number)
  end
  parser:command("run"):option("-j"):convert(tonumber)
  length = length + #parser:get_help() + #parser:parse({ "in", "--option3", "4", "--flag2", "run", "-j", "3" }).input
end
print(length)
