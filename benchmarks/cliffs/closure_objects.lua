-- Objects made of closures, all kept.
local size = tonumber(arg[1]) or 1

---@param balance integer
---@return { deposit: fun(amount: integer), total: fun(): integer }
local function account(balance)
  local deposits = 0
  return {
    deposit = function(amount) balance, deposits = balance + amount, deposits + 1 end,
    total = function() return balance + deposits end,
  }
end

local accounts, sum = {}, 0
for id = 1, 250000 * size do accounts[id] = account(id) end
for _, each in ipairs(accounts) do
  each.deposit(5)
  sum = sum + each.total()
end
print(sum)
