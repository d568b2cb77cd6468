-- Arguments: the library that was generated with this script, and how many times to make each call.
local ffi = require "ffi"
ffi.cdef [[
extern int64_t last[1];
DECLARATIONS]]
local library, rounds = ffi.load(arg[1]), tonumber(arg[2])
local last, cast, new = library.last, ffi.cast, ffi.new
---@alias Subject { name: string, expected: (fun(i: integer): integer), body: function?, drive: Driver }
---@alias Driver fun(target: any, i: integer): integer
---@type Subject[]
local functions = {}

---@param what string
---@param found integer|string
---@param expected integer|string
local function same(what, found, expected)
  if found ~= expected then error(("%s: %q, but C has %q"):format(what, found, expected), 0) end
end

-- CHECKS

---@param what string
---@param f Subject
---@param call Driver
---@param target any A C function
local function repeatedly(what, f, call, target)
  for i = 1, rounds do same(what .. f.name, call(target, i), f.expected(i)) end
end

-- Calls are made both before and after there are callbacks, as optimized code treats the two cases differently.
for _, f in ipairs(functions) do repeatedly("call of ", f, f.drive, library[f.name]) end
for _, f in ipairs(functions) do
  if f.body then
    local callback = cast(f.name .. "_pointer", f.body)
    repeatedly("callback for ", f, library[f.name .. "_drive"], callback)
    repeatedly("call of the callback for ", f, f.drive, callback)
    callback:free()
  end
  repeatedly("second call of ", f, f.drive, library[f.name])
end
