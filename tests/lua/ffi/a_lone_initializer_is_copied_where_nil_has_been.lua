-- A lone initializer of the same type is copied, though the site is given nil at other times.
local ffi = require "ffi"
ffi.cdef "typedef struct link { struct link *next; int value; } link;"
local link, pair = ffi.typeof "link", ffi.typeof "void *[2]"
local links, pairs_of = { [0] = link(nil, 7) }, { [0] = pair(nil, ffi.cast("void *", 8)) }
local function new_link(model) return link(model) end
local function new_pair(model) return pair(model) end
for i = 1, 5000 do
  local made = new_link(links[i % 2])
  assert(made.next == nil and made.value == (i % 2 == 0 and 7 or 0))
end
for i = 1, 5000 do
  local made = new_pair(pairs_of[i % 2])
  assert(made[0] == nil and (made[1] == nil) == (i % 2 == 1))
end
