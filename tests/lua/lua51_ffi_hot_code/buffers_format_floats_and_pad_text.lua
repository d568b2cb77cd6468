local queue = require("string.buffer").new()
local FORMAT = "%f|%.0f|%.2f|%9.3f|%-9.1f|%09.2f|%g|%.3g|%12g|%-7s|%7s|"
local function put(n, text) return queue:putf(FORMAT, n, n, n, n, n, n, n, n, n, text, text):get() end
local function check(numbers, texts)
  for round = 1, 4000 do
    local n, text = numbers[round % #numbers + 1], texts[round % #texts + 1]
    assert(put(n, text) == FORMAT:format(n, n, n, n, n, n, n, n, n, text, text))
  end
end
local texts = { "", "a", "seven b", "\0", ("long"):rep(30) }
check({ 0, 1, -1, 0.5, 1.5, 2.5, -0.004, 0.125, 99.9, 0.0001, -1 / 3, -0.0, 99.9996 }, texts)
check({ 7, 999.5, 999999.5, 1e15, 1e300, 1e-5, 1 / 0, -1 / 0, 0 / 0, "12" }, { "a", 5, true })

-- What was written before the argument that fails is not kept.
local function put_late(n) return queue:putf("abc%gdef%f", 1, n):get() end
for _ = 1, 4000 do assert(put_late(2) == "abc1def2.000000") end
assert(put_late(1e20) == "abc1def100000000000000000000.000000")
