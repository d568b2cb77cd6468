#include "lauxlib.h"

/* Calls its first argument with the others. */
static int apply(lua_State *L) {
    luaL_checktype(L, 1, LUA_TFUNCTION);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

int luaopen_apply(lua_State *L) {
    lua_pushcfunction(L, apply);
    return 1;
}
