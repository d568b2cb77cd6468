local function try(source)
  local position = 0
  local function pieces()
    position = position + 50
    return source:sub(position - 49, position)
  end
  local loaded, message = load(pieces, "=n")
  print(message or loaded and "loads")
  return loaded
end
local function list(pattern, count, separator)
  local parts = {}
  for index = 1, count do parts[index] = pattern:gsub("#", index) end
  return table.concat(parts, separator or ", ")
end

for count = 246, 249 do
  try("f(1" .. (",1"):rep(count) .. ")")
  try("return 1" .. (",1"):rep(count))
end
for count = 198, 199 do try("a" .. (",a"):rep(count) .. "=1") end
for count = 200, 201 do try("local " .. list("a#", count) .. "\n\n=1") end
for count = 196, 197 do try("local " .. list("a#", count) .. " for k in x do end") end
for count = 120, 121 do try("local " .. list("a#", count) .. "\nreturn function() return g, " .. list("a#", count) .. " end") end
for count = 198, 199 do try(("do "):rep(count) .. ("end "):rep(count)) end

-- Each of these would take more than 255 registers if it were compiled in the usual way.
local function once(_, done) if done == nil then return false end end
local loops = "local once, f = ... " .. ("for k in once do "):rep(49) .. "return f(k, " .. list("#", 45) .. ") " .. ("end "):rep(49)
print(try(loops)(once, function(...) return select("#", ...), ... end))
local nested = try("local x = ... return " .. ("{ " .. list("x", 40) .. ", "):rep(20) .. "x" .. (" }"):rep(20))(7)
print(#nested, #nested[41], nested[41][41][40])
local far = "local t = { " .. list("x or 'k#'", 300) .. " } " .. list("g#", 150) .. " = unpack(t) return g1, g150"
print(setfenv(try(far), { unpack = unpack })())
