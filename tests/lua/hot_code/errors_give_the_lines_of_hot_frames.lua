-- Each kind of error names its own line, and those of the hot frames under it, through metamethods, iterators, varargs
-- and tail calls.
local run = load([[
local function fail(kind, v)
  if kind == 1 then return v.x end
  if kind == 2 then return v + 1 end
  if kind == 3 then return v .. "" end
  if kind == 4 then return v < 1 end
  if kind == 5 then return (v()) end
  if kind == 6 then for _ = 1, v do end end
  if kind == 7 then return (math.floor(v)) end
  if kind == 8 and not v then error("e") end
  if kind == 9 and not v then error("e", 3) end
end
local function tail(kind, ...) return fail(kind, ...) end
local proxy = setmetatable({}, { __call = function(_, ...)
  tail(...)
end })
local Index = { __index = function(t, kind)
  proxy(kind, t[0])
  return true
end }
local function step(v, kind)
  return setmetatable({ [0] = v }, Index)[kind]
end
return function(kind, v)
  for _ in step, v, kind do break end
end]], "=source")()

local function describe(message)
  local lines = {}
  for level = 2, math.huge do
    local frame = debug.getinfo(level, "Slt")
    if not frame then break end
    if frame.short_src == "source" then lines[#lines + 1] = frame.currentline .. (frame.istailcall and "t" or "") end
  end
  local traced = {}
  for line in debug.traceback():gmatch("source:(%d+):") do traced[#traced + 1] = line end
  assert(table.concat(traced, " ") == table.concat(lines, " "):gsub("t", ""))
  return message:match("^source:(%d+):") .. ": " .. table.concat(lines, " ")
end
local valid = { {}, 1, "s", 1, function() end, 1, 1.5, true, true }
for i = 1, 4500 do run(i % 9 + 1, valid[i % 9 + 1]) end
for kind = 1, 9 do
  local _, found = xpcall(run, describe, kind, false)
  assert(found == ("%d: %dt 14 17 21 24"):format(kind == 9 and 17 or kind + 1, kind + 1), found)
end
