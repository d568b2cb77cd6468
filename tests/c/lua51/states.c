#include <pthread.h>
#include <setjmp.h>

#include "check.h"

/* LuaJIT lacks these: they are PUC Lua's, or an older release's. */
#pragma weak lua_ident
#pragma weak lua_setlevel
#pragma weak luaJIT_version_2_1_0_beta3

static int hosts_find_the_symbols_that_they_name(lua_State *L) {
    void (*volatile set_level)(lua_State *, lua_State *) = lua_setlevel;
    LUAJIT_VERSION_SYM();
    if (!set_level) return 0;
    set_level(L, L);
    luaJIT_version_2_1_0_beta3();
    CHECK(strstr(lua_ident, LUA_VERSION));
    return 0;
}

static int libraries_open_one_by_one(lua_State *L) {
    const luaL_Reg libraries[] = {{"_G", luaopen_base}, {"package", luaopen_package}, {"table", luaopen_table},
                                  {"io", luaopen_io},   {"os", luaopen_os},           {"string", luaopen_string},
                                  {"math", luaopen_math}, {"debug", luaopen_debug},   {"bit", luaopen_bit},
                                  {"jit", luaopen_jit}};
    lua_State *other = luaL_newstate();
    for (int nth = 0; nth < 10; nth++) {
        lua_pushcfunction(other, libraries[nth].func);
        lua_pushstring(other, libraries[nth].name);
        lua_call(other, 1, 0);
        lua_getglobal(other, libraries[nth].name);
        CHECK(lua_istable(other, -1));
    }
    lua_pushcfunction(other, luaopen_ffi);
    lua_call(other, 0, 1);
    lua_setglobal(other, "opened");
    CHECK(!luaL_dostring(other, "return _VERSION .. bit.tohex(opened.sizeof 'int', 2) .. type(coroutine.wrap)"));
    lua_pushstring(L, lua_tostring(other, -1));
    lua_pushcfunction(other, luaopen_string_buffer);
    lua_call(other, 0, 1);
    lua_getfield(other, -1, "encode");
    CHECK(lua_isfunction(other, -1));
    lua_close(other);
    STACK("Lua 5.104function");
    return 0;
}

static void *allocate(void *data, void *block, size_t old_size, size_t size) {
    *(size_t *)data += size - (block ? old_size : 0);
    if (size > 0) return realloc(block, size);
    free(block);
    return NULL;
}

static int a_host_allocator_gets_every_byte_back(lua_State *L) {
    size_t used = 0;
    void *data;
    lua_State *other = lua_newstate(allocate, &used);
    CHECK(lua_getallocf(other, &data) == allocate && data == &used && used > 0);
    lua_setallocf(other, allocate, data);
    luaL_openlibs(other);
    CHECK(!luaL_dostring(other, "local t = {} for i = 1, 3000 do t[i % 50] = {tostring(i)} end"));
    lua_close(other);
    CHECK(used == 0);
    return 0;
}

static jmp_buf escape;

static int panic(lua_State *L) {
    longjmp(escape, strcmp(lua_tostring(L, -1), "unprotected") ? 1 : 2);
}

static void *raise_unprotected(void *has_panicked) {
    lua_State *L = luaL_newstate();
    lua_atpanic(L, panic);
    switch (setjmp(escape)) {
    case 0: luaL_error(L, "unprotected"); break;
    case 2: *(int *)has_panicked = 1;
    }
    lua_close(L);
    return NULL;
}

/* On this thread, LuaJIT would give the error to the protected call of another state. */
static int a_panic_function_may_jump_out(lua_State *L) {
    pthread_t thread;
    int has_panicked = 0;
    pthread_create(&thread, NULL, raise_unprotected, &has_panicked);
    pthread_join(thread, NULL);
    CHECK(has_panicked);
    return 0;
}

static int kilobytes_in_finalizer;

static int count_memory(lua_State *L) {
    kilobytes_in_finalizer = lua_gc(L, LUA_GCCOUNT, 0);
    return 0;
}

static int the_collector_takes_requests(lua_State *L) {
    lua_State *other = luaL_newstate();
    CHECK(lua_gc(other, LUA_GCSETPAUSE, 161) == 200 && lua_gc(other, LUA_GCSETPAUSE, 200) == 161);
    CHECK(lua_gc(other, LUA_GCSETSTEPMUL, 400) == 200 && lua_gc(other, 8, 0) == -1);
    CHECK(!lua_gc(other, LUA_GCSTOP, 0) && !lua_gc(other, LUA_GCISRUNNING, 0) && !lua_gc(other, LUA_GCRESTART, 0));
    kilobytes_in_finalizer = -1;
    lua_newuserdata(other, 1);
    lua_newtable(other);
    /* The finalizer comes after the metatable has been set. */
    lua_pushvalue(other, -1);
    lua_setmetatable(other, 1);
    lua_pushcfunction(other, count_memory);
    lua_setfield(other, -2, "__gc");
    lua_settop(other, 0);
    lua_gc(other, LUA_GCCOLLECT, 0);
    lua_close(other);
    CHECK(kilobytes_in_finalizer >= 0);
    return 0;
}

static char sampled[64];

static void take_sample(void *data, lua_State *L, int samples, int activity) {
    size_t length;
    const char *stack = luaJIT_profile_dumpstack(L, "FZ;", 1, &length);
    if (samples > 0 && strchr("NICGJ", activity) && length == 9) memcpy(data, stack, length);
}

static int has_sample(lua_State *L) {
    lua_pushboolean(L, sampled[0]);
    return 1;
}

static int the_profiler_finds_the_running_function(lua_State *L) {
    sampled[0] = 0;
    luaJIT_profile_start(L, "li1", take_sample, sampled);
    lua_pushcfunction(L, has_sample);
    LUA("local has_sample = ...\n"
        "local function spin() repeat for _ = 1, 10000 do end until has_sample() end\n"
        "spin()");
    luaJIT_profile_stop(L);
    lua_pushstring(L, sampled);
    STACK("test:spin");
    return 0;
}

const luaL_Reg state_tests[] = {TEST(the_profiler_finds_the_running_function),
                                TEST(hosts_find_the_symbols_that_they_name), TEST(libraries_open_one_by_one),
                                TEST(a_host_allocator_gets_every_byte_back), TEST(a_panic_function_may_jump_out),
                                TEST(the_collector_takes_requests), {0}};
