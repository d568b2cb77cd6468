/* Lua 5.5's standard libraries, and the bit by which a host chooses each. */

#ifndef gibbous_lualib55_h
#define gibbous_lualib55_h

#include "lua.h"
#include "../lualib.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LUA_VERSUFFIX "_5_5"

#define LUA_GLIBK 0x001
#define LUA_LOADLIBK 0x002
#define LUA_COLIBK 0x004
#define LUA_DBLIBK 0x008
#define LUA_IOLIBK 0x010
#define LUA_MATHLIBK 0x020
#define LUA_OSLIBK 0x040
#define LUA_STRLIBK 0x080
#define LUA_TABLIBK 0x100
#define LUA_UTF8LIBK 0x200

void luaL_openselectedlibs(lua_State *, int opened, int preloaded);

#define luaL_openlibs(L) luaL_openselectedlibs((L), -1, 0)

#ifdef __cplusplus
}
#endif

#endif
