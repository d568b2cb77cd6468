local x, one, name = 5, 1, "a"
local function nothing() end
local function two() return 8, 9 end
print(({ a = x, a = 1 }).a, ({ a = 1, a = x }).a, ({ a = 1, a = nil }).a, ({ a = x, a = nil }).a, next { a = nil })
print(({ x, [1] = nil })[1], ({ x, [1] = 3 })[1], ({ [1] = x, 3 })[1], ({ 3, [1] = 4 })[1], ({ [1] = 4, 3 })[1])
print(({ [1] = 4, nothing() })[1], ({ [1] = 4, (nothing()) })[1], ({ [2] = 4, two() })[2], ({ x, [1.0] = x + 1 })[1])
print(({ [one] = x, 3 })[1], ({ x + 1, [one] = x })[1], ({ [one] = x, x + 1 })[1], ({ [name] = nil, a = 1 }).a)
print(unpack { [one] = x > 1 and "first" or "no", 1, 2, x, 4, [one + 4] = "fifth", 5, two() })
print(pcall(function() return { [nil] = 1 } end))
print(({ [0] = "zero", [true] = 1, [2.5] = x, [1 - 1] = "again" })[0])
print(({ [3] = x, two() })[3], ({ [4] = x, x, two() })[4], ({ [8] = x, nil, nil, [9] = x, 1, 1, 1, 1, 1 })[8])
print(({ [2] = 1, [one + 1] = nil, x, "s", [9] = nil, x, (nothing()), 1 })[5])
