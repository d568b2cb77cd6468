/* The build parameters of Gibbous's C API for Lua 5.1. They are LuaJIT's on 64-bit Linux, and cannot be changed. */

#ifndef luaconf_h
#define luaconf_h

#include <limits.h>
#include <stddef.h>

#define LUA_API extern __attribute__((visibility("default")))
#define LUALIB_API LUA_API

/* Numbers */

#define LUA_NUMBER_DOUBLE
#define LUA_NUMBER double
#define LUAI_UACNUMBER double
#define LUA_NUMBER_FMT "%.14g"
#define LUA_NUMBER_SCAN "%lf"
#define LUAI_MAXNUMBER2STR 32
#define LUA_INTEGER ptrdiff_t
#define LUA_INTFRM_T long
#define LUA_INTFRMLEN "l"

#define lua_number2str(text, number) sprintf((text), LUA_NUMBER_FMT, (number))

/* Sizes that are part of the binary interface, and defaults */

#define LUA_IDSIZE 60
#define LUAL_BUFFERSIZE 8192
#define LUAI_MAXCSTACK 8000
#define LUAI_MAXSTACK 65500
#define LUA_MAXCAPTURES 32
#define LUAI_GCPAUSE 200
#define LUAI_GCMUL 200

/* The variables of the environment, and the characters of package.config */

#define LUA_INIT "LUA_INIT"
#define LUA_PATH "LUA_PATH"
#define LUA_CPATH "LUA_CPATH"

#define LUA_DIRSEP "/"
#define LUA_PATHSEP ";"
#define LUA_PATH_MARK "?"
#define LUA_EXECDIR "!"
#define LUA_IGMARK "-"

/* Quoting in messages */

#define LUA_QL(text) "'" text "'"
#define LUA_QS "'%s'"

#endif
