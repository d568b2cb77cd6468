/* Lua 5.5's auxiliary library, as Gibbous provides it. Section 5 of the reference manual describes each name. */

#ifndef gibbous_lauxlib55_h
#define gibbous_lauxlib55_h

#include "lua.h"
#include "../lauxlib.h"

#ifdef __cplusplus
extern "C" {
#endif

void *luaL_alloc(void *data, void *block, size_t old_size, size_t new_size);
unsigned int luaL_makeseed(lua_State *);

#ifdef __cplusplus
}
#endif

#endif
