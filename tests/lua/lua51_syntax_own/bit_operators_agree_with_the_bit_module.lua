local cases = {
  band = "a & b", bor = "a | b", bxor = "a ~ b", lshift = "a << b", rshift = "a >> b", arshift = "a ~>> b", bnot = "~a",
}
local function check(lefts, rights)
  for name, expression in pairs(cases) do
    local operator, constant = loadstring("return |a, b| -> " .. expression)(), loadstring("return a -> " .. expression:gsub("b", "13"))()
    for _, b in ipairs(rights) do
      for round = 1, 300 do
        local a = lefts[round % #lefts + 1]
        assert(tostring(operator(a, b)) == tostring(bit[name](a, b)), name)
        assert(tostring(constant(a)) == tostring(bit[name](a, 13)), name)
      end
    end
    assert(not pcall(operator, "1", 1) and not pcall(constant, {}))
  end
end
check({ 0, 1, -1, 255, 0x7fffffff, 0x80000000, 0xdeadbeef, -0x123456789 }, { 0, 1, 7, 31, 32, -1, 0xffffffff, 2.5 })
check({ 0.5, -1.5, 2.5, 1e10 + 0.5, 3, 0x8000000000003, -0x8000000000003 }, { 1, 3.5, 0x8000000000001 })

local wide = loadstring "return { 0LL, -8LL, 0x123456789abcdefLL }, { 5ULL, -1ULL, 0x8000000000000000ULL }"
local signed, unsigned = wide()
check(signed, { 3, 40, -1, 2 ^ 40 + 1.5, signed[3], unsigned[2] })
check(unsigned, { 63, signed[2] })
check({ 1, -7, 2.5 }, { signed[3], unsigned[1] })
check({ 1, signed[2], unsigned[3] }, { 4 })
assert(not pcall(loadstring "return ... & 1", require("ffi").new "void *"))
