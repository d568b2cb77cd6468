#include "check.h"

void check_stack(lua_State *L, const char *expected, const char *file, int line) {
    int count = lua_gettop(L);
    luaL_checkstack(L, 2 * count + 4, NULL);
    for (int index = 1; index <= count; index++) {
        lua_pushstring(L, index > 1 ? " " : "");
        if (lua_type(L, index) >= LUA_TTABLE || lua_islightuserdata(L, index)) {
            lua_pushstring(L, luaL_typename(L, index));
        } else {
            luaL_tolstring(L, index, NULL);
        }
    }
    lua_concat(L, 2 * count);
    if (strcmp(lua_tostring(L, -1), expected) != 0) {
        luaL_error(L, "%s:%d: expected [%s], found [%s]", file, line, expected, lua_tostring(L, -1));
    }
    lua_settop(L, 0);
}

void run_lua(lua_State *L, const char *source) {
    if (luaL_loadbuffer(L, source, strlen(source), "=test") != LUA_OK) lua_error(L);
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
}

int luaopen_api(lua_State *L) {
    const luaL_Reg *groups[] = {value_tests,     table_tests, call_tests,  coroutine_tests, debug_tests,
                                auxiliary_tests, state_tests, stack_tests, process_tests, own_tests};
    luaL_checkversion(L);
    lua_newtable(L);
    for (size_t group = 0; group < sizeof groups / sizeof *groups; group++) luaL_setfuncs(L, groups[group], 0);
    return 1;
}

int luaopen_api_nested(lua_State *L) {
    return lua_gettop(L);
}

int luaopen_api_older(lua_State *L) {
    luaL_checkversion_(L, 503, LUAL_NUMSIZES);
    return 0;
}
