-- Only two of the bytes are wanted, but all are counted.
local function first_two(text)
  local first, second = text:byte(1, #text)
  return first, second
end
for _ = 1, 3000 do assert(select(2, pcall(first_two, "abc")) == 97) end
local is_done, problem = pcall(first_two, ("x"):rep(2000000))
assert(not is_done and tostring(problem):find("string slice too long"))
