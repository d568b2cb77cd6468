/* Lua 5.5's C API, as Gibbous provides it. Section 4 of the Lua 5.5 reference manual describes each name. */

#ifndef gibbous_lua55_h
#define gibbous_lua55_h

/* Build tools read the version from this file. */
#define LUA_VERSION_MAJOR_N 5
#define LUA_VERSION_MINOR_N 5
#define LUA_VERSION_RELEASE_N 0
#define LUA_VERSION_NUM 505
#define LUA_VERSION_RELEASE_NUM 50500
#define LUA_VERSION_MAJOR "5"
#define LUA_VERSION_MINOR "5"
#define LUA_VERSION_RELEASE "0"
#define LUA_VERSION "Lua 5.5"
#define LUA_RELEASE "Lua 5.5.0"

#include "luaconf.h"
#include "../lua.h"

#ifdef __cplusplus
extern "C" {
#endif

lua_State *lua_newstate(lua_Alloc, void *data, unsigned int seed);

#define lua_resetthread(L) lua_closethread((L), NULL)

#define LUA_REGISTRYINDEX (-1073742823)
#define LUA_RIDX_MAINTHREAD 3
#define LUA_RIDX_LAST 3

/* Strings */

#define LUA_N2SBUFFSZ 64
unsigned int lua_numbertocstring(lua_State *, int index, char *text);
const char *lua_pushexternalstring(lua_State *, const char *bytes, size_t length, lua_Alloc release, void *data);

/* The collector's further requests, and the parameters that the last of them takes */

#define LUA_GCISRUNNING 6
#define LUA_GCGEN 7
#define LUA_GCINC 8
#define LUA_GCPARAM 9

#define LUA_GCPMINORMUL 0
#define LUA_GCPMAJORMINOR 1
#define LUA_GCPMINORMAJOR 2
#define LUA_GCPPAUSE 3
#define LUA_GCPSTEPMUL 4
#define LUA_GCPSTEPSIZE 5
#define LUA_GCPN 6

#ifdef __cplusplus
}
#endif

#endif
