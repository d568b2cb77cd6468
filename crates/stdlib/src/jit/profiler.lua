-- `jit.p`: counts the samples of `jit.profile`, and reports them when it is stopped or the state is closed.
--
-- A mode becomes one or two views. Each view names a sample, by its stack, its zone or the state of the VM. The report
-- ranks the names of the first view, and under each of those the names of the second.
local profile, builtin_names = require("jit.profile"), require("jit.vmdef").ffnames
local newproxy = rawget(_G, "newproxy")

local STATES = { N = "Compiled", I = "Interpreted", C = "C code", G = "Garbage Collector", J = "JIT Compiler" }
-- How many lines an excerpt shows on each side of a hot one.
local CONTEXT = 3

---@alias View fun(thread: thread, state: string): string

---@class Tally
---@field samples integer
---@field parts table<string, Tally>

---@class Run
---@field flags table<string, boolean>
---@field least number The lowest percentage that is shown.
---@field indent string What starts a line of the second view.
---@field tally Tally
---@field out file*
---@field guard userdata Its finalizer writes the report.

---@type Run?
local run

---@param format string
---@param depth integer
---@return View
local function stack_view(format, depth)
  ---@param number string
  ---@return string
  local function name_of(number) return builtin_names[tonumber(number)] end
  return function(thread) return (profile.dumpstack(thread, format, depth):gsub("%[builtin#(%d+)%]", name_of)) end
end

---@param view View
---@param pattern string
---@return View
local function part_of(view, pattern)
  return function(thread, state) return view(thread, state):match(pattern) or "" end
end

---@param mode string Without its numbers.
---@param flags table<string, boolean>
---@param depth integer
---@return View[] views
---@return string indent
local function views_of(mode, flags, depth)
  local path, by_name = flags.p and "p" or "", flags.f and "f" or flags.F and "F"
  local scope = flags.l and "l" or by_name
  ---@type View?
  local context
  if flags.z then
    local zones = require("jit.zone")
    context = function() return zones:get() or "(none)" end
  elseif flags.v then
    context = function(_, state) return STATES[state] end
  end
  if flags.a or flags.A then return { stack_view("pl", 1) }, "" end
  if context and not scope then return { context }, "" end
  path = path .. (scope or "f")
  if flags.G then return { stack_view(path .. "Z;", -100) }, "" end
  local separator = depth < 0 and " > " or " < "
  if flags.s then
    local stack = stack_view(path .. "Z\n", depth < 0 and math.min(depth, -2) or math.max(depth, 2))
    local callers = part_of(stack, "\n(.*)")
    ---@type View
    local rest = function(thread, state) return (callers(thread, state):gsub("\n", separator)) end
    return { part_of(stack, "^[^\n]*"), rest }, depth < 0 and "  -> " or "  <- "
  end
  local stack = stack_view(path .. "Z" .. separator, depth)
  if mode:find("[fF].*l") then
    return { stack_view(path:sub(1, -2) .. by_name .. "Z" .. separator, depth), stack_view(path, 1) }, "  -- "
  end
  return mode:find("[zv].*[lfF]") and { context, stack } or { stack, context }, "  -- "
end

---@param tally Tally
---@return string[] names With the most samples first.
local function ranked(tally)
  local names, parts = {}, tally.parts
  for name in pairs(parts) do names[#names + 1] = name end
  table.sort(names, function(left, right)
    if parts[left].samples == parts[right].samples then return left < right end
    return parts[left].samples > parts[right].samples
  end)
  return names
end

---@param part Tally
---@param whole Tally
---@return integer
local function percentage(part, whole) return math.floor(part.samples * 100 / whole.samples + 0.5) end

---@param finished Run
---@param tally Tally
---@param indent string
local function write_ranking(finished, tally, indent)
  for _, name in ipairs(ranked(tally)) do
    local part = tally.parts[name]
    if finished.flags.G then
      finished.out:write(("%s %d\n"):format(name, part.samples))
    elseif percentage(part, tally) >= finished.least then
      local figure = finished.flags.r and ("%5d"):format(part.samples) or ("%2d%%"):format(percentage(part, tally))
      finished.out:write(indent, figure, "  ", name, "\n")
      write_ranking(finished, part, finished.indent)
    end
  end
end

---@param finished Run
---@param name string
---@param figures table<integer, string> For each hot line.
local function write_source(finished, name, figures)
  local out, file, problem = finished.out, io.open(name)
  if not file then
    out:write(("====== ERROR: %s: %s\n"):format(name, problem))
    return
  end
  out:write(("\n====== %s ======\n"):format(name))
  local number, was_shown = 0, false
  for line in file:lines() do
    number = number + 1
    if line:byte() == 27 then
      out:write("[Cannot annotate bytecode file]\n")
      break
    end
    local is_shown = finished.flags.A or false
    for near = number - CONTEXT, number + CONTEXT do is_shown = is_shown or figures[near] ~= nil end
    if is_shown and not was_shown and not finished.flags.A then out:write(("@@ %d @@\n"):format(number)) end
    if is_shown then out:write(("%5s | %s\n"):format(figures[number] or "", line)) end
    was_shown = is_shown
  end
  file:close()
end

---@param finished Run
local function write_sources(finished)
  local tally, names, files = finished.tally, {}, {}
  for place, part in pairs(tally.parts) do
    local name, line = place:match("^(.*):(%d+)$")
    if name and percentage(part, tally) >= finished.least then
      if not files[name] then files[name], names[#names + 1] = {}, name end
      files[name][tonumber(line)] = finished.flags.r and tostring(part.samples) or percentage(part, tally) .. "%"
    end
  end
  table.sort(names)
  for _, name in ipairs(names) do write_source(finished, name, files[name]) end
end

local function stop()
  local finished = run
  if not finished then return end
  run = nil
  getmetatable(finished.guard).__gc = nil
  profile.stop()
  if finished.tally.samples == 0 then
    if not finished.flags.G then finished.out:write("[No samples collected]\n") end
  elseif finished.flags.a or finished.flags.A then
    write_sources(finished)
  else
    write_ranking(finished, finished.tally, "")
  end
  if finished.out == io.stdout then finished.out:flush() else finished.out:close() end
end

---@param mode string?
---@param file string? Where the report goes. Without one, or for "-", that is the standard output.
local function start(mode, file)
  stop()
  mode, file = mode or "f", file or os.getenv("LUAJIT_PROFILEFILE") or "-"
  local interval, least = mode:match("i%d*") or "", tonumber(mode:match("m(%d+)")) or 3
  mode = mode:gsub("[im]%d*", "")
  local flags, tally = {}, { samples = 0, parts = {} }
  for flag in mode:gmatch("%a") do flags[flag] = true end
  local depth = tonumber(mode:match("%-?%d+")) or (mode:find("-", 1, true) and -1 or 1)
  local views, indent = views_of(mode, flags, math.floor(depth))
  local out = file == "-" and io.stdout or assert(io.open(file, "w"))
  -- Finalizers run in the reverse order of creation, so the guard's comes before the file's.
  local guard = newproxy(true)
  run = { flags = flags, least = least, indent = indent, tally = tally, out = out, guard = guard }
  getmetatable(guard).__gc = stop
  profile.start(interval, function(thread, samples, state)
    local part = tally
    part.samples = part.samples + samples
    for _, view in ipairs(views) do
      local name = view(thread, state)
      part.parts[name] = part.parts[name] or { samples = 0, parts = {} }
      part = part.parts[name]
      part.samples = part.samples + samples
    end
  end)
end

return { start = start, stop = stop }
