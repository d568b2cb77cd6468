-- A dispatch loop with a long chain of comparisons: a stack machine that counts Collatz steps.
local program = {
  "load", "n", "push", 1, "equal", "branch", 43,
  "load", "steps", "push", 1, "add", "store", "steps",
  "load", "n", "push", 2, "modulo", "branch", 31,
  "load", "n", "push", 2, "divide", "store", "n", "jump", 1,
  "load", "n", "push", 3, "multiply", "push", 1, "add", "store", "n", "jump", 1,
  "halt",
}

---@param code (string|integer)[]
---@param variables table<string, integer>
---@return integer
local function run(code, variables)
  local stack, top, pc = {}, 0, 1
  while true do
    local operation, operand = code[pc], code[pc + 1]
    pc = pc + 2
    if operation == "push" then
      top = top + 1
      stack[top] = operand
    elseif operation == "load" then
      top = top + 1
      stack[top] = variables[operand]
    elseif operation == "store" then
      variables[operand], top = stack[top], top - 1
    elseif operation == "jump" then
      pc = operand
    elseif operation == "branch" then
      if stack[top] ~= 0 then pc = operand end
      top = top - 1
    elseif operation == "halt" then
      return variables.steps
    else
      local left, right = stack[top - 1], stack[top]
      top, pc = top - 1, pc - 1
      if operation == "add" then stack[top] = left + right
      elseif operation == "multiply" then stack[top] = left * right
      elseif operation == "divide" then stack[top] = math.floor(left / right)
      elseif operation == "modulo" then stack[top] = left % right
      else stack[top] = left == right and 1 or 0 end
    end
  end
end

local total = 0
for n = 1, 12000 do total = total + run(program, { n = n, steps = 0 }) end
print(total)
