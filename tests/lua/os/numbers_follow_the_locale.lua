-- The second half needs a locale with a decimal comma. CI makes one, and sets LOCPATH.
local function written(value)
  local file <close> = assert(io.tmpfile())
  file:write(value):seek "set"
  return file:read "a"
end

local function read(text)
  local file <close> = assert(io.tmpfile())
  file:write(text):seek "set"
  return file:read "n"
end

local function check(point)
  local function is(text, expected) assert(text == expected:gsub("%.", point), text) end
  for _ = 1, 2500 do
    is(tostring(1.5) .. " " .. 2.0 .. " " .. 0.001 .. " " .. -1.25e100, "1.5 2.0 0.001 -1.25e+100")
    assert(tonumber "2.5" == 2.5 and tonumber "2,5" == (point == "," and 2.5 or nil))
  end
  is(("%.2f %g %.1e %a %s %5.1f"):format(0.5, 0.5, 0.5, 1.5, 0.5, 1e15), "0.50 0.5 5.0e-01 0x1.8p+0 0.5 1000000000000000.0")
  is(table.concat({ 0.25, 3.0 }, " ") .. written(0.5) .. written(10.0) .. written(20), "0.25 3.00.51020")
  assert(("%q"):format(-0.75) == "-0x1.8p-1" and load "return 0.5, 5" () == 0.5)
  assert(("1" .. point .. "5") + 1 == 2.5 and tonumber("0x1" .. point .. "8") == 1.5 and not tonumber "1,5.0")
  assert(read("3" .. point .. "5") == 3.5 and read "3.5" == 3.5 and math.floor("7" .. point .. "9") == 7)
end

check "."
if os.setlocale("pt_BR.ISO-8859-1", "numeric") then
  check ","
  assert(os.setlocale "C")
  check "."
end
