-- String scanning a byte at a time, with substrings as keys.
local seed = 20240607
---@param limit integer
---@return integer
local function random(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit + 1
end

local pieces = { "local ", "count", " = ", "3.25", " + ", "name_2", "(", ")", "\n", '"a \\" text"', " end ", "-- note\n", ", " }
local parts = {}
for i = 1, 40000 do parts[i] = pieces[random(#pieces)] end
local source, keywords = table.concat(parts), { ["local"] = true, ["end"] = true }

---@param byte integer?
---@return boolean?
local function is_digit(byte) return byte and byte >= 48 and byte <= 57 end
---@param byte integer?
---@return boolean?
local function is_letter(byte) return byte and (byte >= 97 and byte <= 122 or byte == 95) end

---@param text string
---@param start integer
---@return string kind
---@return integer stop
local function scan(text, start)
  local byte, stop = text:byte(start), start + 1
  if is_letter(byte) then
    while is_letter(text:byte(stop)) or is_digit(text:byte(stop)) do stop = stop + 1 end
    return keywords[text:sub(start, stop - 1)] and "keyword" or "name", stop
  elseif is_digit(byte) then
    while is_digit(text:byte(stop)) or text:sub(stop, stop) == "." do stop = stop + 1 end
    return "number", stop
  elseif byte == 34 then
    while text:sub(stop, stop) ~= '"' do stop = stop + (text:byte(stop) == 92 and 2 or 1) end
    return "string", stop + 1
  elseif text:sub(start, stop) == "--" then
    return "comment", text:find("\n", stop, true) --[[@as integer]]
  end
  return byte <= 32 and "space" or "mark", stop
end

local counts = {}
for _ = 1, 35 do
  local position = 1
  while position <= #source do
    local kind, stop = scan(source, position)
    counts[kind], position = (counts[kind] or 0) + stop - position, stop
  end
end
print(counts.keyword, counts.name, counts.number, counts.string, counts.comment, counts.space, counts.mark)
