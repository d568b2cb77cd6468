#include "check.h"

static int read_name(lua_State *L) {
    lua_getfield(L, LUA_ENVIRONINDEX, "name");
    lua_pushvalue(L, lua_upvalueindex(1));
    return 2;
}

/* Takes a table for its own environment, and makes a function and a userdata. */
static int adopt(lua_State *L) {
    lua_replace(L, LUA_ENVIRONINDEX);
    lua_pushliteral(L, "upvalue");
    lua_pushcclosure(L, read_name, 1);
    lua_newuserdata(L, 1);
    lua_getfenv(L, -1);
    lua_getfield(L, -1, "name");
    return 4;
}

static int new_objects_get_the_environment_of_their_maker(lua_State *L) {
    lua_pushcfunction(L, adopt);
    LUA("local adopt = ...\n"
        "local read, userdata, _, name = adopt {name = 'own'}\n"
        "collectgarbage()\n"
        "return name, debug.getfenv(userdata).name, debug.getfenv(adopt).name, read()");
    STACK("own own own own upvalue");
    return 0;
}

static int environments_are_set(lua_State *L) {
    luaL_loadstring(L, "return name");
    lua_pushcfunction(L, read_name);
    lua_newuserdata(L, 0);
    lua_State *thread = lua_newthread(L);
    lua_pushinteger(L, 1);
    for (int index = 1; index <= 5; index++) {
        lua_createtable(L, 0, 1);
        lua_pushinteger(L, index);
        lua_setfield(L, -2, "name");
        CHECK(lua_setfenv(L, index) == (index < 5));
    }
    lua_gc(L, LUA_GCCOLLECT, 0);
    lua_getfenv(L, 5);
    luaL_loadstring(thread, "return name");
    lua_getglobal(lua_newthread(thread), "name");
    lua_xmove(lua_tothread(thread, -1), L, 1);
    lua_pop(thread, 1);
    lua_xmove(thread, L, 1);
    LUA("local f, c, userdata, _, _, none, inherited, loaded = ...\n"
        "return f(), (c()), debug.getfenv(userdata).name, none, inherited, loaded()");
    STACK("1 2 3 nil 4 4");
    return 0;
}

static int a_thread_gets_other_globals(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    lua_newtable(thread);
    lua_replace(thread, LUA_GLOBALSINDEX);
    CHECK(!luaL_dostring(thread, "only_there = print == nil"));
    lua_getglobal(thread, "only_there");
    lua_xmove(thread, L, 1);
    lua_getglobal(L, "only_there");
    STACK("thread true nil");
    return 0;
}

static int set_environment(lua_State *L) {
    lua_setfenv(L, 1);
    return 0;
}

static int hot_code_sees_a_new_environment(lua_State *L) {
    lua_pushcfunction(L, set_environment);
    LUA("local set, sum = ..., 0\n"
        "local function get() return step end\n"
        "set(get, {step = 1})\n"
        "for i = 1, 6000 do if i == 5001 then set(get, {step = 2}) end sum = sum + get() end\n"
        "return sum");
    STACK("7000");
    return 0;
}

static int upvalues_do_not_include_the_environment(lua_State *L) {
    LUA("local a, b = 1, 2 return function() return a, print end, function() return b end");
    CHECK(!strcmp(lua_getupvalue(L, 1, 1), "a") && !lua_getupvalue(L, 1, 2));
    lua_upvaluejoin(L, 1, 1, 2, 1);
    CHECK(lua_upvalueid(L, 1, 1) == lua_upvalueid(L, 2, 1));
    lua_pushinteger(L, 9);
    CHECK(!strcmp(lua_setupvalue(L, 2, 1), "b"));
    LUA("return (...)()");
    STACK("9 function");
    return 0;
}

const luaL_Reg environment_tests[] = {TEST(new_objects_get_the_environment_of_their_maker), TEST(environments_are_set),
                                      TEST(a_thread_gets_other_globals), TEST(hot_code_sees_a_new_environment),
                                      TEST(upvalues_do_not_include_the_environment), {0}};
