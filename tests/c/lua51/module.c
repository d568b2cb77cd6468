#include "check.h"

void check_stack(lua_State *L, const char *expected, const char *file, int line) {
    luaL_Buffer found;
    int count = lua_gettop(L);
    luaL_buffinit(L, &found);
    for (int index = 1; index <= count; index++) {
        luaL_addstring(&found, index > 1 ? " " : "");
        if (lua_isboolean(L, index)) {
            luaL_addstring(&found, lua_toboolean(L, index) ? "true" : "false");
        } else {
            luaL_addstring(&found, lua_isstring(L, index) ? lua_tostring(L, index) : luaL_typename(L, index));
        }
    }
    luaL_pushresult(&found);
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
    const luaL_Reg *groups[] = {value_tests, environment_tests, call_tests, thread_tests, auxiliary_tests, state_tests};
    for (size_t group = 0; group < sizeof groups / sizeof *groups; group++) luaL_register(L, "api", groups[group]);
    return 1;
}
