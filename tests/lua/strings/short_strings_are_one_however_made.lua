-- A string of any short length is the same key whether it is joined, cut out, written from a number or built by the library.
local source = "\0ab\255\0cdefghij\128\0klmnopqrstuvwxyz0123456789ABCD\0"
for length = 0, 42 do
  local built = string.char(source:byte(1, length))
  local keys = { [built] = true }
  assert(keys[source:sub(1, length)] and keys[("." .. source):sub(2, length + 1)] and not keys[built .. "\0"])
  for cut = 0, length do
    local head, tail = built:sub(1, cut), built:sub(cut + 1)
    assert(keys[head .. tail] and keys[head .. "" .. tail] and keys[table.concat { head, tail }])
    assert((head < built) == (cut < length))
  end
end

local power = 1
for _ = 0, 18 do
  for _, number in ipairs { power - 1, power, -power, 1 - power } do
    local keys = { [("%d"):format(number)] = 1, [("k%d"):format(number)] = 2, [("%d,%d"):format(number, number)] = 3 }
    assert(keys[tostring(number)] == 1 and keys[number .. ""] == 1 and keys["k" .. number] == 2)
    assert(keys[number .. "," .. number] == 3)
  end
  power = power * 10
end
