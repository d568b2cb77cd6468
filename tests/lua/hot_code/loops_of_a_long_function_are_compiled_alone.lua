-- In a long function, optimized code covers one loop, and hands every way out of it back to the interpreter.

local loops = [[
for i = 1, n do local box = { i } last = box sum = sum + box[1] end
sum = sum + last[1]
for i = 1, math.huge do
  local box = { i, 0.5 }
  if i == n then last = box break end
end
sum = sum + last[1] + last[2]
for _, v in ipairs(list) do get = function() return v + sum end end
for k, v in pairs(list) do sum = sum + k * v end
sum = sum + get()
do
  local k = 0
  repeat local done = k >= n k = k + 1 until done
  while k > 0 do k = k - 1 if k == 3 then goto found end end
  sum = 0
  ::found::
  sum = sum + k
end
for _, v in next, list, nil, closer do sum = sum + v if v == n - 1 then break end end
]]
local padding = ("if sum < 0 then sum = sum * 2 + n end\n"):rep(200)
local long = assert(load([[
local n, list, closer = ...
local sum, last, get, round = 0, nil, nil, 0
]] .. loops .. [[
while round < 3 do
  round = round + 1
]] .. padding .. loops .. [[
  for i = 1, n do sum = sum + i % round end
end
for i = 1, n do if i == n then return sum, select("#", ...) end end
]]))

local closed, list = 0, {}
for i = 1, 40 do list[i] = i end
local closer = setmetatable({}, { __close = function() closed = closed + 1 end })
print(long(40, list))
print(long(40, list, closer))
print(long(40.0, list, closer))
print(long(5000, list, closer))
print(closed)
