/* The standard libraries: each one's module name, and the function that opens it. */

#ifndef lualib_h
#define lualib_h

#include "lua.h"

#ifdef __cplusplus
extern "C" {
#endif

#ifndef GIBBOUS_LUA_5_5
#define LUA_VERSUFFIX "_5_4"
void luaL_openlibs(lua_State *);
#endif

#define LUA_COLIBNAME "coroutine"
#define LUA_DBLIBNAME "debug"
#define LUA_IOLIBNAME "io"
#define LUA_LOADLIBNAME "package"
#define LUA_MATHLIBNAME "math"
#define LUA_OSLIBNAME "os"
#define LUA_STRLIBNAME "string"
#define LUA_TABLIBNAME "table"
#define LUA_UTF8LIBNAME "utf8"

int luaopen_base(lua_State *);
int luaopen_coroutine(lua_State *);
int luaopen_debug(lua_State *);
int luaopen_io(lua_State *);
int luaopen_math(lua_State *);
int luaopen_os(lua_State *);
int luaopen_package(lua_State *);
int luaopen_string(lua_State *);
int luaopen_table(lua_State *);
int luaopen_utf8(lua_State *);

#ifdef __cplusplus
}
#endif

#endif
