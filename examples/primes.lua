-- Counts the primes up to a limit with the sieve of Eratosthenes: gibbous examples/primes.lua [LIMIT]
local limit = math.floor(tonumber(arg[1] or 1000000) or error("the limit must be a number", 0))

local is_composite = {}
for number = 1, limit do is_composite[number] = false end

local count = 0
for number = 2, limit do
  if not is_composite[number] then
    count = count + 1
    for multiple = number * number, limit, number do is_composite[multiple] = true end
  end
end
print(("%d primes up to %d"):format(count, limit))
