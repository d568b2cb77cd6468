local ffi = require "ffi"

ffi.cdef "\239\187\191// A byte order mark, and Windows line ends.\r\ntypedef int first;\r\n#pragma once\r\n"
ffi.cdef [[
# 1 "marker.h"
typedef unsigned long size_t;
typedef struct node node;
struct node { node *next, *(*pick)(node *, int); long long unsigned const key; };
typedef int (*table_of_functions[3])(void);
typedef int (__cdecl *(*maker)(int (char), char[]))[4];
enum { ZERO, FIVE = 5, SIX, MASK = (1 << 4 | 3) & ~1u, NEGATIVE = -7 / 2, LETTER = '\n' + '\x41', WIDE = 1ll << 40 };
enum { WRAPPED = (unsigned char)300, ORDER = -1 < 0u, CHOSEN = SIX > FIVE ? sizeof(node) : 0, TEXT = sizeof "a\0" "b" };
static const uint8_t SMALL = 257, OCTAL = 017;
static inline int with_body(int x) { if (x) { return '}'; } return 0; }
extern int magnitude(int) __asm__("" "abs") __attribute__((__nothrow__, __nonnull__(1)));
_Static_assert(sizeof(long double) == 16, "x87");
typedef int (handler)(int);
typedef int (handler)(int);
typedef int word __attribute__((mode(DI)));
typedef float quad __attribute__((vector_size(16)));
struct scoped { static const int LIMIT = 3; enum { INNER = 4 } kind; };
]]

local C = ffi.C
assert(C.ZERO == 0 and C.SIX == 6 and C.MASK == 18 and C.NEGATIVE == -3 and C.LETTER == 75 and C.WIDE == 2 ^ 40)
assert(C.WRAPPED == 44 and C.ORDER == 0 and C.CHOSEN == 24 and C.TEXT == 4 and C.SMALL == 1 and C.OCTAL == 15)
assert(C.magnitude(-4) == 4)
assert(ffi.typeof("struct scoped").LIMIT == 3 and ffi.new("struct scoped").INNER == 4 and ffi.sizeof("struct scoped") == 4)
assert(ffi.sizeof "unsigned __int128" == 16 and ffi.alignof "__int128" == 16)
assert(not pcall(function() return C.LIMIT end))
assert(ffi.sizeof "word" == 8 and ffi.sizeof "quad" == 16 and ffi.alignof "quad" == 16 and ffi.sizeof "first" == 4)

for text, spelling in pairs {
  ["table_of_functions"] = "int (*[3])()",
  ["maker"] = "int (*(*)())[4]",
  ["char const *const *"] = "const char *const *",
  ["node[2][3]"] = "struct node [2][3]",
  ["long int"] = "int64_t",
  ["unsigned"] = "unsigned int",
  ["float _Complex"] = "complex float",
  ["node &"] = "struct node &",
} do
  assert(tostring(ffi.typeof(text)) == "ctype<" .. spelling .. ">", text)
end

-- A type has one ctype object, but each struct without a tag is a new type.
assert(rawequal(ffi.typeof "int*", ffi.typeof "int32_t *") and ffi.typeof "int*" ~= nil)
assert(ffi.typeof "struct { int x; }" ~= ffi.typeof "struct { int x; }")

local pair = ffi.typeof("struct { $ $; $ rest[$]; }", ffi.typeof "double", "head", ffi.new "char", 9)
assert(ffi.sizeof(pair) == 24 and ffi.offsetof(pair, "rest") == 8 and pair(1.5).head == 1.5)
ffi.cdef("typedef $ *$;", pair, "pair_pointer")
assert(ffi.typeof "pair_pointer" == ffi.typeof("$ *", pair))

-- The operand of `sizeof` keeps its own type, and need not be a constant.
ffi.cdef "struct entry { short key; char name[7]; }; extern struct entry entries[5], *current;"
for operand, size in pairs {
  ["(char)1"] = 1, ["(char)1 + (char)1"] = 4, ["entries"] = 50, ["entries[0]"] = 10, ["entries[1].name"] = 7,
  ["current"] = 8, ["*current"] = 10, ["current->key"] = 2, ["((struct entry *)0)->name"] = 7,
} do
  assert(ffi.sizeof("char[sizeof(" .. operand .. ")]") == size, operand)
end
assert(ffi.sizeof "char[sizeof entries / sizeof *entries]" == 5)

-- A backslash continues a comment or a directive, with any kind of line end.
for _, ending in ipairs { "\n", "\r\n", "\r" } do
  local function size(text) return ffi.sizeof((text:gsub("\n", ending))) end
  assert(size "struct { char c; // one \\\n int hidden;\n char d; }" == 2)
  assert(size "#pragma pack \\\n (1)\n struct { char c; int i; }" == 5)
end
