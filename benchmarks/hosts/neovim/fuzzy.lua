-- A file picker: each keystroke scores 20,000 paths against the query, sorts the matches and shows the best.
local words = { "src", "lib", "test", "docs", "render", "Buffer", "window", "parser", "utils", "Config", "net", "core" }
local paths, seed = {}, 1
for nth = 1, 20000 do
  local parts = {}
  for depth = 1, 3 + nth % 3 do
    seed = seed * 16807 % 2147483647
    parts[depth] = words[seed % #words + 1]
  end
  paths[nth] = table.concat(parts, "/") .. "_" .. nth % 97 .. ".lua"
end

---@param query string
---@param text string
---@return boolean
local function has_in_order(query, text)
  local at = 0
  for nth = 1, #query do
    at = text:find(query:sub(nth, nth), at + 1, true) or -1
    if at < 0 then return false end
  end
  return true
end

---@param path string
---@return number[] bonuses what a match at each position earns
local function bonuses_of(path)
  local bonuses, before = {}, 47
  for at = 1, #path do
    local byte = path:byte(at)
    bonuses[at] = before == 47 and 0.9 or before == 95 and 0.8 or byte >= 65 and byte <= 90 and 0.7 or 0
    before = byte
  end
  return bonuses
end

--- The best alignment, where gaps cost and runs earn.
---@param query string
---@param path string
---@param lower string
---@return number
local function score(query, path, lower)
  local bonuses, matched, best = bonuses_of(path), {}, {}
  for row = 1, #query do
    local next_matched, next_best, running, wanted = {}, {}, -math.huge, query:byte(row)
    for at = 1, #lower do
      local here = -math.huge
      if lower:byte(at) == wanted then
        if row == 1 then
          here = bonuses[at] - at * 0.005
        elseif at > 1 then
          here = math.max(best[at - 1] + bonuses[at], matched[at - 1] + 1)
        end
      end
      running = math.max(here, running - 0.01)
      next_matched[at], next_best[at] = here, running
    end
    matched, best = next_matched, next_best
  end
  return best[#lower]
end

local count = 0
for _, typed in ipairs { "srcbuf", "winconf", "tparse9" } do
  for length = 1, #typed do
    local query, matches = typed:sub(1, length), {}
    for nth, path in ipairs(paths) do
      local lower = path:lower()
      if has_in_order(query, lower) then matches[#matches + 1] = { nth = nth, score = score(query, path, lower) } end
    end
    table.sort(matches, function(left, right)
      if left.score ~= right.score then return left.score > right.score end
      return left.nth < right.nth
    end)
    local shown = vim.tbl_map(function(match) return paths[match.nth] end, vim.list_slice(matches, 1, 50))
    vim.api.nvim_buf_set_lines(0, 0, -1, true, shown)
    count = count + #matches
  end
end
return count .. " " .. vim.api.nvim_get_current_line()
