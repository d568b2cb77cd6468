/* Runs its argument as Lua source. */

#include "lauxlib.h"
#include "lualib.h"

int main(int count, char **arguments) {
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    int failed = count != 2 || luaL_dostring(L, arguments[1]);
    if (failed) fprintf(stderr, "%s\n", luaL_optstring(L, -1, "usage: host SOURCE"));
    lua_close(L);
    return failed;
}
