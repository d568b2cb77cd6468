/* A module that every dialect's headers can build. It runs source in a new state, as a library of threads does. */

#include "lauxlib.h"
#include "lualib.h"

/* Gives the last result, or the error, as a string. */
int run_apart(lua_State *L) {
    const char *source = luaL_checkstring(L, 1);
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    (void)luaL_dostring(other, source);
    lua_pushstring(L, lua_tostring(other, -1));
    lua_close(other);
    return 1;
}
