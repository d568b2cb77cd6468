#include "check.h"

static int yield_last(lua_State *L) {
    lua_pushboolean(L, lua_isyieldable(L));
    return lua_yield(L, 2);
}

static int hosts_resume_threads(lua_State *L) {
    lua_State *thread = lua_newthread(L);
    luaL_loadstring(thread, "local yield = ... return coroutine.yield(yield(1, 2, 3)) .. '!', 2");
    lua_pushcfunction(thread, yield_last);
    CHECK(!lua_isyieldable(thread) && lua_resume(thread, 1) == LUA_YIELD && lua_gettop(thread) == 2);
    CHECK(lua_status(thread) == LUA_YIELD && lua_pushthread(L) == 1);
    lua_xmove(thread, L, 2);
    lua_pushliteral(thread, "a");
    CHECK(lua_resume(thread, 1) == LUA_YIELD && lua_gettop(thread) == 1);
    CHECK(lua_resume(thread, 1) == LUA_OK && lua_gettop(thread) == 2);
    lua_xmove(thread, L, 2);
    luaL_loadbuffer(thread, "error 'late'", 12, "=body");
    CHECK(lua_resume(thread, 0) == LUA_ERRRUN && lua_status(thread) == LUA_ERRRUN);
    lua_xmove(thread, L, 1);
    CHECK(lua_resume(thread, 0) == LUA_ERRRUN);
    lua_xmove(thread, L, 1);
    STACK("thread thread 3 true a! 2 body:1: late cannot resume non-suspended coroutine");
    return 0;
}

static int call(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

static int hot_code_yields_from_c(lua_State *L) {
    lua_pushcfunction(L, yield_last);
    lua_pushcfunction(L, call);
    LUA("local yield, call = ...\n"
        "local step = coroutine.wrap(function()\n"
        "  local sum = 0 for i = 1, 3000 do sum = sum + select(2, pcall(yield, 'dropped', i)) end return sum\n"
        "end)\n"
        "local last = step() for _ = 1, 3000 do last = step(last * 2) end\n"
        "return last, select(2, pcall(yield, 1)), select(2, coroutine.resume(coroutine.create(call), yield, 1))");
    STACK("9003000 attempt to yield across C-call boundary attempt to yield across C-call boundary");
    return 0;
}

static void yield_in_hook(lua_State *L, lua_Debug *record) {
    (void)record;
    lua_yield(L, 0);
}

static int hooks_yield(lua_State *L) {
    int yields = 0;
    lua_State *thread = lua_newthread(L);
    luaL_loadstring(thread, "local a = 1\nlocal b = 2\nreturn a + b");
    lua_sethook(thread, yield_in_hook, LUA_MASKLINE, 0);
    while (lua_resume(thread, 0) == LUA_YIELD) yields++;
    lua_sethook(thread, NULL, 0, 0);
    CHECK(yields >= 2 && lua_tointeger(thread, -1) == 3);
    return 0;
}

static int threads_keep_data_and_are_reset(lua_State *L) {
    int first, second;
    lua_State *parent = lua_newthread(L);
    lua_setexdata(parent, &first);
    lua_setexdata2(parent, &second);
    lua_State *child = lua_newthread(parent);
    CHECK(lua_getexdata(child) == &first && lua_getexdata2(child) == &second && !lua_getexdata(L));
    lua_newtable(child);
    lua_replace(child, LUA_GLOBALSINDEX);
    luaL_loadstring(child, "local n = 7 get = function() return n end missing()");
    CHECK(lua_resume(child, 0) == LUA_ERRRUN);
    lua_getglobal(child, "get");
    lua_xmove(child, L, 1);
    lua_resetthread(L, child);
    CHECK(lua_status(child) == LUA_OK && lua_gettop(child) == 0 && !lua_getexdata(child) && !lua_getexdata2(child));
    luaL_loadstring(child, "return type((...)())");
    lua_xmove(L, child, 1);
    CHECK(lua_resume(child, 1) == LUA_OK && !strcmp(lua_tostring(child, -1), "number"));
    return 0;
}

const luaL_Reg thread_tests[] = {TEST(hosts_resume_threads), TEST(hot_code_yields_from_c), TEST(hooks_yield),
                                 TEST(threads_keep_data_and_are_reset), {0}};
