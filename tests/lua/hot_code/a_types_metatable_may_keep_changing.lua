-- A sandbox may take the metatable of strings away for a moment, again and again. Hot code sees it as it is each time.
local usual = getmetatable("")
local other = { __index = { len = function() return -1 end } }
local function length(text) return text:len() end
local function literal() return ("abc"):len() end
local function double(number) return number.twice end

for round = 1, 12 do
  local metatable = ({ usual, other, false })[round % 3 + 1]
  debug.setmetatable("", metatable or nil)
  debug.setmetatable(0, { __index = function(number) return number * round end })
  for i = 1, 3000 do
    local ok, value = pcall(length, "four")
    assert(ok == (metatable ~= false) and (not ok or value == (metatable == usual and 4 or -1)))
    assert(not ok or literal() == (metatable == usual and 3 or -1))
    assert(double(i) == i * round and double(0.5) == round / 2)
  end
end
debug.setmetatable("", usual)
