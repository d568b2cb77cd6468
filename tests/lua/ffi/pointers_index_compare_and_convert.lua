local ffi, fails = require "ffi", require "fails"

ffi.cdef "typedef struct link { int value; struct link *next; const int fixed; } link;"

local links = ffi.new "link[4]"
for i = 0, 3 do links[i].value, links[i].next = i * 10, i < 3 and links + i + 1 or nil end
for _ = 1, 1000 do
  local sum, at = 0, links + 0
  while at ~= nil do sum, at = sum + at.value, at.next end
  assert(sum == 60 and at and at == nil and nil == at and not rawequal(at, nil))
end
assert(links ~= nil and ffi.new("int", 0) ~= nil and tostring(links[3].next) == "cdata<struct link *>: NULL")

local last = links + 3
assert(last - links == 3 and (last - 2).value == 10 and last[-1].value == 20 and 1 + links == links[0].next)
assert(links < last and last <= last and not (last < last) and links[1] == links[1] and links[1] ~= links[2])
assert(ffi.cast("char *", last) - ffi.cast("char *", links) == 72)
assert(ffi.cast("link *", ffi.cast("uintptr_t", last)) == last and ffi.cast("link *", tonumber(ffi.cast("intptr_t", last))) == last)

-- An element is a reference, and assigning one copies.
local reference = links[1]
reference.value = 11
links[2] = reference
assert(links[1].value == 11 and links[2].value == 11 and ffi.sizeof(reference) == 24)
assert(ffi.istype("link", reference) and ffi.istype("link", last) and ffi.istype("const link *", last))
assert(not ffi.istype("void *", last) and not ffi.istype("link", 1) and not ffi.istype("int", ffi.new "unsigned"))
assert(not ffi.istype("int **", ffi.new "void **") and not ffi.istype("void *[2]", ffi.new "int *[2]"))
assert(not ffi.istype("int (*)(int)", ffi.new "void (*)(void)") and ffi.istype("int (*)(int)", ffi.new "int (*)(int)"))
assert(ffi.istype("void **", ffi.new "void *const *") and ffi.istype("int *[2]", ffi.new "int *[2]"))

fails("'struct link' has no member named 'missing'", function() return last.missing end)
fails("attempt to write to constant location", function() last.fixed = 1 end)
fails("attempt to write to constant location", function() ffi.cast("const link *", last).value = 1 end)
fails("attempt to dereference a NULL pointer", function() return last.next.value end)
fails("'int' cannot be indexed with 'number'", function() return ffi.new("int")[0] end)
fails("attempt to perform arithmetic on 'void *' and 'number'", function() return ffi.new "void *" + 1 end)
fails("attempt to compare 'struct link *' with 'number'", function() return last < 1 end)
fails("cannot convert 'struct link *' to 'int *'", ffi.new, "int *", last)
fails("cannot convert 'const char *' to 'char *'", ffi.new, "char *", ffi.new "const char *")
fails("cannot convert 'string' to 'char *'", ffi.new, "char *", "text")

local buffer = ffi.new "char[8]"
ffi.fill(buffer, 7, 65)
ffi.copy(buffer + 1, "xy", 2)
assert(ffi.string(buffer) == "AxyAAAA")
ffi.copy(buffer, "z")
assert(ffi.string(buffer, 3) == "z\0y" and ffi.string(nil, 0) == "")
fails("NULL pointer", ffi.string, nil)
fails("negative length", ffi.fill, buffer, -1)

-- A string that shares its bytes with a longer one still ends where it should.
local prefix = ("x"):rep(300) .. "y"
local shorter = prefix .. "z"
local longer = shorter .. "w"
assert(ffi.string(ffi.cast("const char *", shorter)) == shorter and #longer == 303)
