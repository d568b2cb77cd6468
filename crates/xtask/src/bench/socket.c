/* A wall clock for the harness of Are We Fast Yet, which uses `socket.gettime` if it can and `os.clock` otherwise.
 * It calls only functions that every dialect has alike, so one build serves all engines. */

#include <time.h>

typedef struct lua_State lua_State;
void lua_createtable(lua_State *L, int elements, int fields);
void lua_pushcclosure(lua_State *L, int (*function)(lua_State *), int upvalues);
void lua_pushnumber(lua_State *L, double number);
void lua_setfield(lua_State *L, int index, const char *name);

static int gettime(lua_State *L) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    lua_pushnumber(L, (double)now.tv_sec + (double)now.tv_nsec / 1e9);
    return 1;
}

int luaopen_socket(lua_State *L) {
    lua_createtable(L, 0, 1);
    lua_pushcclosure(L, gettime, 0);
    lua_setfield(L, -2, "gettime");
    return 1;
}
