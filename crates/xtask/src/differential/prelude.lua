-- What every generated program starts with. Each paragraph defines names that the grammar uses, and is dropped whole
-- by the shrinker once nothing does. Nothing here shows an address, a traversal order or the sign of NaN.

local sum = 0

---@param value any
---@return integer
local function weigh(value)
  local kind = math.type(value) or type(value)
  if kind == "integer" then return value end
  if kind == "float" then return value ~= value and 7 or string.unpack("i8", string.pack("d", value)) // 3 + 1 end
  if kind == "string" then return #value * 65599 + (value:byte(#value // 2) or 0) * 257 + (value:byte(-1) or 0) end
  return value and #kind or value == nil and -1 or -2
end

---@param value any
local function see(value)
  sum = sum * 31 + weigh(value)
  sum = sum ~ sum >> 29
end

---@param ... any
local function see_all(...)
  see(select("#", ...))
  for i = 1, select("#", ...) do see((select(i, ...))) end
end

---@param value any
---@param is_nested boolean?
---@return string
local function show(value, is_nested)
  local kind = type(value)
  if value ~= value then return "nan" end
  if kind == "table" and not is_nested then
    local entries = {}
    for key, item in next, value do entries[#entries + 1] = show(key, true) .. "=" .. show(item, true) end
    table.sort(entries)
    return "{" .. table.concat(entries, " ") .. "}"
  end
  if kind == "table" or kind == "function" or kind == "thread" or kind == "userdata" then return kind end
  return string.format("%q", value)
end

---@param value any
---@return any
local function known(value)
  if value ~= value then return 0.5 end
  return value
end

---@param value any
---@return any
local function clip(value)
  return type(value) == "string" and value:sub(-48) or value
end

local complaints = 0
---@param ok boolean
---@param result any
local function check(ok, result)
  see(result)
  if not ok and complaints < 12 then
    complaints = complaints + 1
    print("error", show(result))
  end
end

---@param value any
---@return any
local function pause(value)
  if coroutine.isyieldable() then return coroutine.yield(value) end
  return value
end

---@param body function
local function drive(body)
  local thread = coroutine.create(body)
  repeat check(coroutine.resume(thread, 1)) until coroutine.status(thread) == "dead"
  check(coroutine.close(thread))
end

---@param ... any The arguments of debug.traceback
---@return string
local function trace(...)
  return (debug.traceback(...):gsub("function '[^']*'", "function"))
end

---@param problem any
---@return any
local function explain(problem)
  return complaints < 4 and trace(show(problem)) or problem
end

---@param tag any
---@return table
local function closer(tag)
  return setmetatable({}, { __close = function(_, problem) see(tag) see(problem) end })
end

-- Whether a frame has temporaries is left open, so a count hook must see the same steps either way.
local past_locals = { ["nil"] = true, ["(temporary)"] = true, ["(C temporary)"] = true }

---@param ... thread At most one
local function see_locals(...)
  for index = 1, 250 do
    local name, value
    if ... then name, value = debug.getlocal(..., 1, index) else name, value = debug.getlocal(2, index) end
    if past_locals[tostring(name)] then break end
    if name:byte() ~= 40 then see(name) see(value) end
  end
end

---@param level integer
---@param wanted string
---@return integer?
local function local_index(level, wanted)
  for index = 1, 250 do
    local name = debug.getlocal(level + 1, index)
    if name == wanted or past_locals[tostring(name)] then return name == wanted and index or nil end
  end
end

---@param level integer
---@param name string
---@return any
local function peek(level, name)
  local index = debug.getinfo(level + 1, "l") and local_index(level + 1, name)
  return index and (select(2, debug.getlocal(level + 1, index)))
end

---@param level integer
---@param name string
---@param value any
local function poke(level, name, value)
  local index = debug.getinfo(level + 1, "l") and local_index(level + 1, name)
  if index then debug.setlocal(level + 1, index, value) end
end

---@param closure function
---@param wanted string
---@param value any
local function patch(closure, wanted, value)
  for index = 1, 255 do
    local name = debug.getupvalue(closure, index)
    if name == wanted then debug.setupvalue(closure, index, value) elseif not name then break end
  end
end

---@param level integer
local function see_frame(level)
  local info = debug.getinfo(level + 1, "nltS")
  if info then see_all(info.currentline, info.name, info.namewhat, info.istailcall, info.what) end
end

local events = 0
---@param event string
---@param line integer?
---@param depth integer? Of the calls between the hook and this function
local function hook(event, line, depth)
  -- PUC Lua closes its long string buffers by calling a nameless C function.
  local called = debug.getinfo(2 + (depth or 0), "nS")
  if called.what == "C" and not called.name then return end
  events = events + #event + (line or 0)
end

---@param patience integer
---@return fun(event: string, line: integer?)
local function failing_hook(patience)
  return function(event, line)
    local before = events
    hook(event, line, 1)
    if events ~= before then patience = patience - 1 end
    if patience == 0 then
      patience = -1
      error("stopped at " .. event, 0)
    end
  end
end

-- Runs `body` until it is hot, and notes the line at which each count event comes. No finalizer uses up the count.
---@param count integer
---@param body function
local function count_through(count, body)
  collectgarbage("stop")
  drive(function()
    debug.sethook(function() events = events * 3 % 1000003 + debug.getinfo(2, "l").currentline end, "", count)
    for _ = 1, 12 do pcall(body) end
  end)
  collectgarbage("restart")
end

---@param total number
---@return fun(step: number?): number
local function counter(total)
  return function(step)
    total = total + (step or 1)
    return total
  end
end

---@param limit integer
---@param n integer
---@return integer?
---@return number?
local function upto(limit, n)
  if n < limit then return n + 1, n * 0.5 end
end

local magic = setmetatable({}, (function()
  local meta = { __tostring = function() return "magic" end, __concat = function() return "joined" end }
  for index, name in ipairs({ "band", "add", "sub", "mul", "div", "mod", "pow", "unm", "idiv", "bor", "bxor", "shl",
    "shr", "bnot", "len", "lt", "le", "call" }) do
    meta["__" .. name] = function() return index end
  end
  return meta
end)())

local defaults = { __index = { x = 10, y = 0.25, z = "z" } }

local Base, Derived, Special, new
do
  ---@param operand any
  ---@return number
  local function value(operand) return type(operand) == "table" and rawget(operand, "x") or tonumber(operand) or 1 end
  ---@param parent table?
  ---@return table
  local function class(parent)
    local made = setmetatable({}, parent and { __index = parent })
    made.__index = made
    function made.__add(a, b) return new(made, value(a) + value(b)) end
    function made.__sub(a, b) return new(made, value(a) - value(b)) end
    function made.__mul(a, b) return new(made, value(a) * value(b)) end
    function made.__unm(a) return new(made, -a.x) end
    function made.__div(a, b) return value(a) / value(b) end
    for weight, name in ipairs({ "mod", "pow", "idiv", "band", "bor", "bxor", "shl", "shr", "bnot" }) do
      made["__" .. name] = function(a, b) return value(a) * weight - value(b) end
    end
    function made.__concat(a, b) return type(a) .. type(b) end
    function made.__len(a) return a.x end
    function made.__eq(a, b) return value(a) == value(b) end
    function made.__lt(a, b) return value(a) < value(b) and 0 end
    function made.__le(a, b) return value(a) <= value(b) or nil end
    function made.__call(a, b) return a.x + (b or 0), b end
    function made.__close(a, problem) see(a.x) see(problem) end
    function made.__tostring() return "object" end
    function made.__pairs() return upto, 3, 0 end
    return made
  end
  ---@param kind table
  ---@param x number
  ---@return table
  function new(kind, x) return setmetatable({ x = x }, kind) end
  Base = class()
  Derived = class(Base)
  Special = class(Derived)
  Base.scale = 2
  ---@return number
  function Base:get() return self.x end
  ---@param by number
  ---@return table
  function Base:step(by) self.x = self.x + by return self end
  ---@param by number
  ---@return number
  function Base:area(by) return self:get() * self.scale + by end
  ---@return number
  function Derived:get() return Base.get(self) + 1 end
  ---@param by number
  ---@return number
  function Special:area(by) return Derived.area(self, by) / 2 end
end

local kept

local ring = setmetatable({ 1, 2, 3, 4 }, { __newindex = function(_, key) see(key) end })

local cell = { true, flag = true }

---@param ... any
---@return any ...
local function echo(...) return ... end

---@param ... any
---@return integer
local function tally(...)
  local first, second, third = ...
  return select("#", ...) + weigh(first) * 3 + weigh(second) * 5 + weigh(third) * 7
end

---@param ... any
---@return integer
local function counted(...) return select("#", ...) end

---@param handler any
---@return table
local function callable(handler) return setmetatable({}, { __call = handler }) end

---@return function
local function relay()
  return coroutine.wrap(function(...)
    local weight = tally(...)
    while true do weight = tally(coroutine.yield(weight, "relayed")) end
  end)
end

---@param handler any
---@return table
local function proxy(handler)
  return setmetatable({}, { __add = handler, __sub = handler, __mul = handler, __div = handler, __mod = handler,
    __pow = handler, __idiv = handler, __band = handler, __bor = handler, __bxor = handler, __shl = handler,
    __shr = handler, __unm = handler, __bnot = handler, __len = handler, __concat = handler, __eq = handler,
    __lt = handler, __le = handler, __index = handler, __newindex = handler, __call = handler })
end

-- A message handler, which is named after the instruction that failed.
---@param problem any
---@return any
local function blame(problem)
  see(debug.getinfo(1, "n").name)
  return problem
end

-- One of 24 values of every type. A table is new, and has keys in only one order.
local odd
do
  local plain = { 1, 0, -1, math.mininteger, 2.0, 0.5, -0.0, 2 ^ 63, "2", "abc", ("long "):rep(9), true, false,
    tally, rawequal, io.stdout }
  local handled = { __index = counted, __newindex = counted, __len = counted, __eq = counted, __lt = counted,
    __call = counted, __concat = counted, __close = counted, __sub = counted }
  local inheriting = { __index = { 5, 6, x = 7 }, __newindex = {} }
  ---@param index integer
  ---@return any
  function odd(index)
    index = index % 24 + 1
    if index <= 17 then return plain[index] end
    if index == 18 then return setmetatable({}, getmetatable(magic)) end
    if index == 19 then return { 1, 2, 3 } end
    if index == 20 then return { x = 1 } end
    if index == 21 then return { [true] = 1 } end
    if index == 22 then return setmetatable({}, inheriting) end
    return setmetatable(index == 23 and {} or { x = 1 }, handled)
  end
end

---@param operation function
local function try_edges(operation)
  for _, value in pairs({ -0.0, 0, 7, 2.5, math.mininteger }) do see_all(xpcall(operation, blame, value, 0)) end
end

-- Gives a weak table with an object that nothing else holds, and drops another whose finalizer leaves a mark.
local doom
do
  local function mark() cell.is_finalized = true end
  ---@param weak table
  local function plant(weak)
    weak[1] = {}
    setmetatable({}, { __gc = mark })
  end
  ---@return table
  function doom()
    collectgarbage()
    local weak = setmetatable({}, { __mode = "v" })
    cell.is_finalized = false
    plant(weak)
    return weak
  end
end

-- It takes as many steps for one border as for another, since a hook may be counting them.
---@param list table
---@param length integer
---@return boolean
local function is_border(list, length)
  local at_least_one = length + (length - 1 >> 63)
  local is_filled, is_positive = list[at_least_one] ~= nil, length > 0
  return list[length + 1] == nil and is_filled == is_positive
end
