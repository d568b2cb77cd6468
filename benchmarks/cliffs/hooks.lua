-- The same work under a line hook, a hook for calls and returns, and a count hook. A second argument picks one.
local scale = tonumber(arg and arg[1]) or 1

local Account = {}
Account.__index = Account

---@param amount integer
---@return table
function Account:deposit(amount)
  if amount > 0 then self.balance = self.balance + amount end
  return self
end

---@param rounds integer
---@return integer
local function work(rounds)
  local accounts, total = {}, 0
  for i = 1, 20 do accounts[i] = setmetatable({ balance = 0 }, Account) end
  for round = 1, rounds do
    for index, account in ipairs(accounts) do
      local amount = math.max(round % 7, index % 3) * 2 - 1
      total = (total + account:deposit(amount).balance) % 1000003
    end
  end
  return total
end

local events, checksum = 0, 0
local function hook() events = events + 1 end
for _, kind in ipairs { { "line", "l", 0, 1 }, { "call", "cr", 0, 1 }, { "count", "", 1000, 4 } } do
  if not arg or (arg[2] or kind[1]) == kind[1] then
    debug.sethook(hook, kind[2], kind[3])
    checksum = checksum + work(3000 * kind[4] * scale)
    debug.sethook()
  end
end
print(checksum, events > 0)
