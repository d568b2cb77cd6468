-- A sum of whole numbers is rounded where doubles would round it, though its terms are added in another order until then.
local agree = require "vector_twins"
local function whole(i) return i * 7 % 23 end
local function large(power)
  return function(given)
    local value = 1
    for _ = 1, power do value = value * 2 end
    for i = 12, 47 do given.a[i] = i % 16 < 12 and value + i or i - value end
  end
end

for _, body in ipairs { "s = s + a[i]", "c[i] = a[i] + b[i] + a[i - 1]", "c[i] = a[i] * 12 - i", "c[i] = math.floor(a[i] / 4)" } do
  agree(body, whole, { large(44), large(47), large(50), function(given) given.a[20] = 0.5 end })
end
