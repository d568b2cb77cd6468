-- SHA-256 with `bit`, on tables that start at 0, and with sums that are cut to 32 bits only where they are used.
local bit = require "bit"
local band, bxor, bnot, ror, rshift, tobit = bit.band, bit.bxor, bit.bnot, bit.ror, bit.rshift, bit.tobit

local K, INITIAL, found, candidate = {}, {}, 0, 2
while found < 64 do
  local is_prime = true
  for divisor = 2, math.sqrt(candidate) do is_prime = is_prime and candidate % divisor ~= 0 end
  if is_prime then
    K[found] = math.floor(candidate ^ (1 / 3) % 1 * 2 ^ 32)
    if found < 8 then INITIAL[found] = math.floor(math.sqrt(candidate) % 1 * 2 ^ 32) end
    found = found + 1
  end
  candidate = candidate + 1
end

local W = {}

---@param H table<integer, integer>
---@param text string
---@param offset integer
local function compress(H, text, offset)
  for t = 0, 15 do
    local a, b, c, d = text:byte(offset + 4 * t + 1, offset + 4 * t + 4)
    W[t] = ((a * 256 + b) * 256 + c) * 256 + d
  end
  for t = 16, 63 do
    local x, y = W[t - 15], W[t - 2]
    W[t] = tobit(W[t - 16] + bxor(ror(x, 7), ror(x, 18), rshift(x, 3)) + W[t - 7] + bxor(ror(y, 17), ror(y, 19), rshift(y, 10)))
  end
  local a, b, c, d, e, f, g, h = H[0], H[1], H[2], H[3], H[4], H[5], H[6], H[7]
  for t = 0, 63 do
    local first = h + bxor(ror(e, 6), ror(e, 11), ror(e, 25)) + bxor(band(e, f), band(bnot(e), g)) + K[t] + W[t]
    local second = bxor(ror(a, 2), ror(a, 13), ror(a, 22)) + bxor(band(a, b), band(a, c), band(b, c))
    a, b, c, d, e, f, g, h = tobit(first + second), a, b, c, tobit(d + first), e, f, g
  end
  H[0], H[1], H[2], H[3] = (H[0] + a) % 2 ^ 32, (H[1] + b) % 2 ^ 32, (H[2] + c) % 2 ^ 32, (H[3] + d) % 2 ^ 32
  H[4], H[5], H[6], H[7] = (H[4] + e) % 2 ^ 32, (H[5] + f) % 2 ^ 32, (H[6] + g) % 2 ^ 32, (H[7] + h) % 2 ^ 32
end

---@param message string
---@return string
local function sha256(message)
  local bits, length, H, digits = #message * 8, {}, {}, {}
  for i = 8, 1, -1 do length[i], bits = string.char(bits % 256), math.floor(bits / 256) end
  message = message .. "\128" .. ("\0"):rep((55 - #message) % 64) .. table.concat(length)
  for i = 0, 7 do H[i] = INITIAL[i] end
  for offset = 0, #message - 1, 64 do compress(H, message, offset) end
  for i = 0, 7 do digits[i + 1] = bit.tohex(H[i]) end
  return table.concat(digits)
end

assert(sha256("abc"):sub(1, 16) == "ba7816bf8f01cfea")
local digest = ""
for _ = 1, 800 do digest = sha256(digest .. ("0123456789abcdef"):rep(2000)) end
print(digest)
