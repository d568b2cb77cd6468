/* Lua 5.1's standard libraries with LuaJIT's: each one's module name, and the function that opens it. */

#ifndef lualib_h
#define lualib_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

void luaL_openlibs(lua_State *);

#define LUA_BITLIBNAME "bit"
#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_FFILIBNAME "ffi"
#define LUA_IOLIBNAME "io"
#define LUA_JITLIBNAME "jit"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_THRLIBNAME "thread"

/* The basic library opens `coroutine` too. */
int luaopen_base(lua_State *);
int luaopen_bit(lua_State *);
int luaopen_debug(lua_State *);
int luaopen_ffi(lua_State *);
int luaopen_io(lua_State *);
int luaopen_jit(lua_State *);
int luaopen_math(lua_State *);
int luaopen_os(lua_State *);
int luaopen_package(lua_State *);
int luaopen_string(lua_State *);
int luaopen_string_buffer(lua_State *);
int luaopen_table(lua_State *);

/* The registry's key for the metatable of files. Their userdata start with a `FILE *`, which is null once closed. */
#define LUA_FILEHANDLE "FILE*"

#ifndef lua_assert
#define lua_assert(condition) ((void)0)
#endif

#ifdef __cplusplus
}
#endif

#endif
