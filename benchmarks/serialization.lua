-- Data to Lua source and back: type dispatch, pairs, quoting and load.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

---@alias Data number|string|boolean|table

---@param depth integer
---@return Data
local function sample(depth)
  local choice = random(depth == 0 and 4 or 7)
  if choice == 1 then return random(100000) end
  if choice == 2 then return random(1000) + 0.5 end
  if choice == 3 then return 'text "' .. random(500) .. '"' end
  if choice == 4 then return random(2) == 1 end
  local container = {}
  for i = 1, random(8) + 2 do container[choice == 5 and i or "key" .. random(40)] = sample(depth - 1) end
  return container
end

---@param value Data
---@param out string[]
---@return string[]
local function write(value, out)
  if type(value) == "string" then
    out[#out + 1] = string.format("%q", value)
  elseif type(value) == "table" then
    local keys = {}
    for key in pairs(value) do keys[#keys + 1] = key end
    table.sort(keys)
    out[#out + 1] = "{"
    for _, key in ipairs(keys) do
      if type(key) == "string" then out[#out + 1] = key .. "=" end
      write(value[key], out)
      out[#out + 1] = ","
    end
    out[#out + 1] = "}"
  else
    out[#out + 1] = tostring(value)
  end
  return out
end

---@param a Data
---@param b Data?
---@return boolean
local function equal(a, b)
  if type(a) ~= "table" or type(b) ~= "table" then return a == b end
  for key, value in pairs(a) do
    if not equal(value, b[key]) then return false end
  end
  return true
end

local total = 0
for _ = 1, 5000 do
  local data = sample(4)
  local text = table.concat(write(data, {}))
  assert(equal(data, load("return " .. text)()))
  total = total + #text
end
print(total)
