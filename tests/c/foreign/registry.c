/* A module that every dialect's headers can build, and that does not check the version. */

#include "lua.h"

int luaopen_registry(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, "_LOADED");
    lua_pushstring(L, lua_typename(L, lua_type(L, -1)));
    return 1;
}
