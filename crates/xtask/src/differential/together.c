/* Lets one process run many generated programs, each in a state of its own. */

#include <stdio.h>

#include "lauxlib.h"
#include "lualib.h"

/* Takes a program's source, and prints its status after its output. One that does not compile is an error. */
int run_alone(lua_State *L) {
    size_t length;
    const char *source = luaL_checklstring(L, 1, &length);
    lua_State *alone = luaL_newstate();
    luaL_openlibs(alone);
    if (luaL_loadbuffer(alone, source, length, "=stdin") != 0) return luaL_error(L, "%s", lua_tostring(alone, -1));
    int status = lua_pcall(alone, 0, 0, 0);
    lua_close(alone);
    printf("status %d\n", status);
    return 0;
}
