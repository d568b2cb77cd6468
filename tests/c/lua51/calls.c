#include <unwind.h>

#include "check.h"

static int raise_text(lua_State *L) {
    lua_pushstring(L, lua_touserdata(L, 1));
    return lua_isnil(L, -1) ? 1 : lua_error(L);
}

static int errors_have_a_status(lua_State *L) {
    CHECK(lua_cpcall(L, raise_text, NULL) == LUA_OK && lua_cpcall(L, raise_text, "raised") == LUA_ERRRUN);
    luaL_loadstring(L, "return 'handled ' .. ...");
    luaL_loadstring(L, "error('it', 0)");
    CHECK(lua_pcall(L, 0, 0, -2) == LUA_ERRRUN);
    STACK("raised function handled it");
    return 0;
}

static int cleanups;

static void clean_up(const int *amount) {
    cleanups += *amount;
}

static int call_with_cleanup(lua_State *L) {
    /* cppcheck-suppress unreadVariable */
    __attribute__((cleanup(clean_up))) int amount = 1;
    if (lua_gettop(L) == 0) return lua_yield(L, 0);
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

static int errors_and_yields_run_cleanups(lua_State *L) {
    cleanups = 0;
    lua_pushcfunction(L, call_with_cleanup);
    LUA("local call = ...\n"
        "for _ = 1, 1000 do assert(select(2, pcall(call, call, error, call)) == call) end\n"
        "coroutine.wrap(call)()");
    CHECK(cleanups == 2001);
    return 0;
}

static void count_deletion(_Unwind_Reason_Code reason, struct _Unwind_Exception *exception) {
    (void)reason, (void)exception;
    cleanups += 100;
}

static int throw_foreign(lua_State *L) {
    static struct _Unwind_Exception exception;
    exception = (struct _Unwind_Exception){.exception_class = 7, .exception_cleanup = count_deletion};
    lua_pushliteral(L, "not the message");
    _Unwind_RaiseException(&exception);
    return 0;
}

static int protected_calls_catch_exceptions(lua_State *L) {
    cleanups = 0;
    CHECK(lua_cpcall(L, throw_foreign, NULL) == LUA_ERRRUN);
    lua_pushcfunction(L, throw_foreign);
    lua_pushcfunction(L, call_with_cleanup);
    LUA("local message, throw, call = ...\n"
        "return message, select(2, pcall(call, throw)), select(2, xpcall(throw, string.upper)),\n"
        "  coroutine.resume(coroutine.create(throw))");
    STACK("C++ exception C++ exception C++ exception false C++ exception");
    CHECK(cleanups == 401);
    return 0;
}

static lua_State *hosted;

/* Scripts call this through the FFI. */
static int use_the_api(int count) {
    if (count % 1000 == 0) return luaL_error(hosted, "refused");
    if (count % 100 != 1) return 1;
    lua_getglobal(hosted, "grow");
    lua_call(hosted, 0, 0);
    lua_gc(hosted, LUA_GCSTEP, 0);
    return 1;
}

static int the_api_is_used_from_inside_the_ffi(lua_State *L) {
    hosted = luaL_newstate();
    luaL_openlibs(hosted);
    lua_pushlightuserdata(hosted, (void *)use_the_api);
    lua_setglobal(hosted, "address");
    /* LuaJIT allows it only in its interpreter. This request does not stop Gibbous from compiling. */
    int status = luaL_dostring(hosted, "jit.off()\n"
                               "local use, list, sum = require('ffi').cast('int (*)(int)', address), {}, 0\n"
                               "function grow() for _ = 1, 50 do list[#list + 1] = {} end end\n"
                               "for i = 1, 6000 do\n"
                               "  local succeeded, result = pcall(use, i)\n"
                               "  sum = sum + (succeeded and result or #result) + #list\n"
                               "end\n"
                               "return sum");
    lua_pushfstring(L, "%d %s", status, lua_tostring(hosted, -1));
    lua_close(hosted);
    STACK("0 9156036");
    return 0;
}

static int add_result(lua_State *L, lua_CFunction function) {
    int count = function(L);
    lua_pushliteral(L, "wrapped");
    return count + 1;
}

static int c_functions_are_wrapped(lua_State *L) {
    lua_State *other = luaL_newstate();
    lua_pushlightuserdata(other, (void *)add_result);
    CHECK(!luaJIT_setmode(other, 0, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON));
    CHECK(luaJIT_setmode(other, -1, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_ON));
    for (int round = 0; round < 2; round++) {
        lua_settop(other, 0);
        lua_pushcfunction(other, lua_gettop);
        lua_call(other, 0, 1);
        lua_pushstring(L, lua_tostring(other, 1));
        CHECK(luaJIT_setmode(other, 0, LUAJIT_MODE_WRAPCFUNC | LUAJIT_MODE_OFF));
    }
    luaL_openlibs(other);
    CHECK(luaJIT_setmode(other, 0, LUAJIT_MODE_ENGINE | LUAJIT_MODE_OFF) && !luaJIT_setmode(other, 1, LUAJIT_MODE_FUNC));
    CHECK(!luaL_dostring(other, "assert(not jit.status()) return function() end"));
    CHECK(luaJIT_setmode(other, -1, LUAJIT_MODE_ALLFUNC) && !luaJIT_setmode(other, 0, LUAJIT_MODE_DEBUG));
    lua_close(other);
    STACK("wrapped nil");
    return 0;
}

static int write_piece(lua_State *L, const void *bytes, size_t size, void *data) {
    (void)L;
    luaL_addlstring(data, bytes, size);
    return 0;
}

static const char *read_once(lua_State *L, void *data, size_t *size) {
    int *index = data;
    const char *text = *index ? lua_tolstring(L, *index, size) : NULL;
    *index = 0;
    return text;
}

static int chunks_are_dumped_and_loaded(lua_State *L) {
    luaL_Buffer buffer;
    luaL_loadstring(L, "return debug.getinfo(1, 'l').currentline");
    luaL_buffinit(L, &buffer);
    CHECK(lua_dump(L, write_piece, &buffer) == 0);
    luaL_pushresult(&buffer);
    CHECK(lua_load(L, read_once, &(int){2}, "=x") == LUA_OK);
    lua_call(L, 0, 1);
    CHECK(lua_loadx(L, read_once, &(int){2}, "=x", "t") == LUA_ERRSYNTAX);
    CHECK(luaL_loadbufferx(L, "return", 6, "=x", "b") == LUA_ERRSYNTAX);
    CHECK(luaL_loadfile(L, "/nonexistent") == LUA_ERRFILE && luaL_loadfilex(L, "/dev/null", "t") == LUA_OK);
    CHECK(lua_tointeger(L, 3) == 1 && lua_gettop(L) == 7);
    return 0;
}

static int describe_caller(lua_State *L) {
    lua_Debug caller;
    CHECK(lua_getstack(L, 1, &caller) && lua_getinfo(L, "Slnu", &caller) && !lua_getinfo(L, "ft", &caller));
    CHECK(!strcmp(lua_getlocal(L, &caller, 1), "a") && lua_gettop(L) == 1);
    lua_pushinteger(L, 5);
    CHECK(!strcmp(lua_setlocal(L, &caller, 1), "a") && !lua_setlocal(L, &caller, 100) && lua_gettop(L) == 0);
    lua_pushfstring(L, "%s %s %s %s %d %d-%d %d", caller.what, caller.short_src, caller.namewhat, caller.name,
                    caller.currentline, caller.linedefined, caller.lastlinedefined, caller.nups);
    return 1;
}

static int frames_are_described(lua_State *L) {
    lua_pushcfunction(L, describe_caller);
    LUA("local describe = ...\nlocal function named(a)\nlocal text = describe()\nreturn text, a\nend\n"
        "local text, a = named(1) return text, a");
    STACK("Lua test local named 3 2-5 1 5");
    return 0;
}

static char events[64];

static void log_event(lua_State *L, lua_Debug *record) {
    (void)L;
    sprintf(events + strlen(events), "%c%d ", "crlnt"[record->event], record->currentline);
}

static int hooks_see_events(lua_State *L) {
    events[0] = 0;
    luaL_loadstring(L, "local f = ...\nreturn f()");
    luaL_loadstring(L, "\n\nreturn");
    CHECK(lua_sethook(L, log_event, LUA_MASKCALL | LUA_MASKLINE, 3) == 1);
    CHECK(lua_gethook(L) == log_event && lua_gethookmask(L) == 5 && lua_gethookcount(L) == 3);
    lua_call(L, 1, 0);
    lua_sethook(L, NULL, 0, 0);
    lua_pushstring(L, events);
    STACK("c-1 l1 l2 c-1 l3 ");
    return 0;
}

const luaL_Reg call_tests[] = {TEST(errors_have_a_status), TEST(errors_and_yields_run_cleanups),
                               TEST(protected_calls_catch_exceptions), TEST(c_functions_are_wrapped),
                               TEST(the_api_is_used_from_inside_the_ffi),
                               TEST(chunks_are_dumped_and_loaded), TEST(frames_are_described), TEST(hooks_see_events), {0}};
