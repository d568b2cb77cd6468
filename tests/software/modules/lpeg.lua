local lpeg, re = require "lpeg", require "re"
local P, R, S, V, C = lpeg.P, lpeg.R, lpeg.S, lpeg.V, lpeg.C

local function apply(left, operator, right)
  if operator == "+" then return left + right elseif operator == "-" then return left - right end
  return left * right
end
local calculator = P {
  "sum",
  sum = lpeg.Cf(V "product" * lpeg.Cg(C(S "+-") * V "product") ^ 0, apply),
  product = lpeg.Cf(V "factor" * lpeg.Cg(C "*" * V "factor") ^ 0, apply),
  factor = R "09" ^ 1 / math.tointeger + "(" * V "sum" * ")",
}
local total = 0
for i = 1, 3000 do total = total + calculator:match(("(%d+2)*3-%d"):format(i, i % 7)) end
print(total, calculator:match(("("):rep(60) .. "1" .. (")"):rep(60)))

print(#lpeg.Cs((P "a" / "<%0>" + 1) ^ 0):match(("banana"):rep(2000)))
print(#lpeg.Ct((C(R "az" ^ 1) + 1) ^ 0):match(("some words "):rep(3000)))
print(lpeg.Cmt(R "09" ^ 1, function(_, position, digits) return position, #digits end):match "12345")
print(re.gsub("hello world", "[aeiou]", string.upper))
print(pcall(lpeg.match, P(1) / function() error("from a capture", 0) end, "x"))
print(pcall(P, { V(1) }))
