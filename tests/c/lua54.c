/* What only Lua 5.4's interface has. */

#include "check.h"

#if LUA_VERSION_NUM == 504

static int parameters_have_their_own_requests(lua_State *L) {
    lua_State *other = luaL_newstate();
    CHECK(lua_gc(other, LUA_GCGEN, 0, 0) == LUA_GCINC && lua_gc(other, LUA_GCINC, 160, 400, 0) == LUA_GCGEN);
    CHECK(lua_gc(other, LUA_GCSETPAUSE, 200) == 160 && lua_gc(other, LUA_GCSETSTEPMUL, 100) == 400);
    CHECK(lua_setcstacklimit(other, 100) == 200);
    lua_close(other);
    return 0;
}

/* Modules that also build for Lua 5.1 bring their own forms of what it had. */
int luaL_typerror(lua_State *L, int argument, const char *expected) {
    (void)L, (void)expected;
    return argument;
}

static int a_module_keeps_its_own_older_functions(lua_State *L) {
    CHECK(luaL_typerror(L, 7, "nothing") == 7);
    return 0;
}

const luaL_Reg own_tests[] = {TEST(parameters_have_their_own_requests), TEST(a_module_keeps_its_own_older_functions),
                              {0}};

#endif
