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

/* A library may have a chunk for a module in the place of a function. LuaJIT reads it as far as it needs to, so this is
   bytecode, of `return 7`. */
const unsigned char luaJIT_BC_api_embedded[] = {27, 'L', 'J', 2, 10, 15, 2, 0, 1, 0, 0, 0, 2, 41, 0, 7, 0, 76, 0, 2, 0, 0};

int luaopen_api(lua_State *L) {
    const luaL_Reg *groups[] = {value_tests, environment_tests, call_tests, thread_tests, auxiliary_tests, state_tests};
    for (size_t group = 0; group < sizeof groups / sizeof *groups; group++) luaL_register(L, "api", groups[group]);
    return 1;
}
