-- pcall and xpcall round small functions, with string and table errors now and then.
---@alias Order { quantity: integer, price: { amount: integer }? }

---@param order Order
---@return integer
local function validate(order)
  assert(type(order.quantity) == "number", "quantity must be a number")
  if order.quantity % 17 == 0 then error({ code = 17 }) end
  if order.quantity % 23 == 0 then error("out of stock", 0) end
  return order.quantity * order.price.amount
end

---@param action fun(order: Order): integer
---@param order Order
---@return integer
local function with_retry(action, order)
  local ok, result = pcall(action, order)
  if ok then return result end
  if type(result) == "table" then
    order.quantity = order.quantity + 1
    return action(order)
  end
  error(result, 0)
end

---@param problem string|table
---@return integer
local function classify(problem) return problem == "out of stock" and 1 or 2 end

local total, failures, price = 0, 0, { amount = 3 }
for i = 1, 2000000 do
  local order = { quantity = i % 1000, price = i % 101 ~= 0 and price or nil }
  local ok, result = xpcall(with_retry, classify, validate, order)
  if ok then total = total + result else failures = failures + result end
end
print(total, failures)
