#include <signal.h>
#include <sys/time.h>

#include "check.h"

static int describe_caller(lua_State *L) {
    lua_Debug own, caller;
    CHECK(lua_getstack(L, 0, &own) && lua_getstack(L, 1, &caller));
    CHECK(!lua_getstack(L, 1000, &own) && !lua_getstack(L, -1, &own));
    CHECK(lua_getinfo(L, "Sln", &own) && lua_getinfo(L, "Slnutf", &caller) && !lua_getinfo(L, "X", &own));
    lua_gc(L, LUA_GCCOLLECT);
    lua_pushfstring(L, "%s %s %s %d; %s %s %s %s %d %d-%d %d %d %d %d", own.what, own.short_src, own.name,
                    own.currentline, caller.what, caller.source, caller.namewhat, caller.name, caller.currentline,
                    caller.linedefined, caller.lastlinedefined, caller.nups, caller.nparams, caller.isvararg,
                    caller.istailcall);
    return 2;
}

static int frames_are_described(lua_State *L) {
    lua_Debug record;
    lua_pushcfunction(L, describe_caller);
    LUA("local describe = ...\nlocal function named(a, b)\nlocal f, text = describe()\nreturn f, text\nend\n"
        "local f, text = named() return text, f");
    CHECK(!strcmp(lua_getlocal(L, NULL, 2), "b") && !lua_getlocal(L, NULL, 3));
    CHECK(lua_getinfo(L, ">SL", &record) && record.srclen == 5);
    LUA("local text, lines = ... return text, lines[2], lines[3], lines[5]");
    STACK("C [C] describe -1; Lua =test local named 3 2-5 1 2 0 0 nil true true");
    return 0;
}

static int double_first_local(lua_State *L) {
    lua_Debug record;
    /* In Lua 5.5 the vararg parameter comes first. */
    const int sum = BY_VERSION(1, 2);
    CHECK(lua_getstack(L, 1, &record) && !lua_getlocal(L, &record, 200));
    CHECK(!strcmp(lua_getlocal(L, &record, -1), "(vararg)") && !strcmp(lua_getlocal(L, &record, sum), "sum"));
    lua_arith(L, LUA_OPMUL);
    CHECK(!lua_setlocal(L, &record, 200) && !strcmp(lua_setlocal(L, &record, sum), "sum") && lua_gettop(L) == 0);
    return 0;
}

static int locals_of_hot_code_are_changed(lua_State *L) {
    lua_pushcfunction(L, double_first_local);
    LUA("local scale = ... return (function(...) local sum = 0 "
        "for i = 1, 3000 do sum = sum + 1 if i == 2000 then scale() end end return sum end)(2)");
    STACK("5000");
    return 0;
}

static int upvalues_are_reached(lua_State *L) {
    LUA("local a, b = 1, 2 return function() return a end, function() return b end");
    CHECK(!strcmp(lua_getupvalue(L, 2, 1), "b") && !lua_getupvalue(L, 2, 2) && !lua_setupvalue(L, 2, 0));
    lua_pushcclosure(L, upvalues_are_reached, 1);
    CHECK(lua_upvalueid(L, 1, 1) != lua_upvalueid(L, 2, 1) && lua_upvalueid(L, 3, 1) && !lua_upvalueid(L, 3, 2));
    lua_upvaluejoin(L, 1, 1, 2, 1);
    CHECK(lua_upvalueid(L, 1, 1) == lua_upvalueid(L, 2, 1));
    lua_pushinteger(L, 9);
    CHECK(!strcmp(lua_setupvalue(L, 2, 1), "b") && !strcmp(lua_getupvalue(L, 3, 1), ""));
    LUA("local first, _, _, value = ... return first(), value");
    STACK("9 2");
    return 0;
}

static char events[256];

static void log_event(lua_State *L, lua_Debug *record) {
    int line = record->currentline;
    lua_getinfo(L, "r", record);
    sprintf(events + strlen(events), "%c%d ", "crlnt"[record->event], line > 0 ? line : record->ntransfer);
}

static int hooks_see_events(lua_State *L) {
    events[0] = 0;
    luaL_loadstring(L, "local function f(a, b)\nreturn a\nend\nreturn f(1, 2)");
    lua_sethook(L, log_event, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 3);
    CHECK(lua_gethook(L) == log_event && lua_gethookmask(L) == 7 && lua_gethookcount(L) == 3);
    lua_call(L, 0, 0);
    lua_sethook(L, log_event, 0, 0);
    CHECK(!lua_gethook(L) && !lua_gethookmask(L));
    lua_pushstring(L, events);
    STACK("c0 l3 l4 t2 l2 r1 ");
    return 0;
}

static int a_lua_hook_is_saved_and_restored(lua_State *L) {
    LUA("debug.sethook(type, 'r')");
    lua_Hook saved = lua_gethook(L);
    lua_sethook(L, log_event, LUA_MASKCOUNT, 1000000);
    LUA("return debug.gethook()");
    lua_sethook(L, saved, LUA_MASKRET, 0);
    LUA("local hook = debug.gethook() debug.sethook() return hook == type, ...");
    STACK("true external hook  1000000");
    return 0;
}

static void yield_in_hook(lua_State *L, lua_Debug *record) {
    (void)record;
    lua_yield(L, 0);
}

static int hooks_yield(lua_State *L) {
    const int masks[] = {LUA_MASKLINE, LUA_MASKCOUNT, LUA_MASKLINE | LUA_MASKCOUNT};
    for (int nth = 0; nth < 3; nth++) {
        int count, yields = 0;
        lua_Debug record;
        lua_State *thread = lua_newthread(L);
        luaL_loadstring(thread, "local sum = 0\nfor i = 1, 3 do\nsum = sum + select('#', table.unpack({1, 2, 3}, i))\n"
                                "end\nreturn sum");
        lua_sethook(thread, yield_in_hook, masks[nth], 1);
        for (; lua_resume(thread, L, 0, &count) == LUA_YIELD; yields++) {
            CHECK(count == 0 && lua_getstack(thread, 0, &record) && lua_getinfo(thread, "S", &record));
            CHECK(!strcmp(record.what, "main"));
            lua_gc(L, LUA_GCSTEP, 0);
        }
        lua_xmove(thread, L, 1);
        lua_pushinteger(L, yields);
    }
    STACK("thread 6 9 thread 6 48 thread 6 48");
    return 0;
}

static lua_State *volatile interrupted;

static void stop(lua_State *L, lua_Debug *record) {
    (void)record;
    lua_sethook(L, NULL, 0, 0);
    lua_pushliteral(L, "stopped");
    lua_error(L);
}

static void on_alarm(int number) {
    (void)number;
    lua_sethook(interrupted, stop, LUA_MASKCOUNT, 1);
}

static int set_alarm(lua_State *L) {
    interrupted = L;
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    return 0;
}

static int a_signal_stops_an_endless_loop(lua_State *L) {
    lua_pushcfunction(L, set_alarm);
    LUA("return pcall(function(alarm) alarm() local n = 0 while true do n = n + 1 end end, ...)");
    STACK("false stopped");
    return 0;
}

/* Logs the frame's size, first value and first upvalue. It adds 1 to the first value, and 10 to the second by name. */
static void inspect_frame(lua_State *L, lua_Debug *record) {
    lua_getinfo(L, "S", record);
    if (lua_type(L, 1) != LUA_TNUMBER) return;
    int size = lua_gettop(L), upvalue = *record->what == 'C' ? (int)lua_tointeger(L, lua_upvalueindex(1)) : 0;
    lua_getfield(L, LUA_REGISTRYINDEX, "frames");
    lua_pushfstring(L, "%s%d:%d:%d;", record->what, size, (int)lua_tointeger(L, 1), upvalue);
    lua_concat(L, 2);
    lua_setfield(L, LUA_REGISTRYINDEX, "frames");
    lua_pushinteger(L, lua_tointeger(L, 1) + 1);
    lua_replace(L, 1);
    lua_pushinteger(L, lua_tointeger(L, 2) + 10);
    lua_setlocal(L, record, 2);
}

static int a_hook_has_the_frame_of_its_event(lua_State *L) {
    lua_pushliteral(L, "");
    lua_setfield(L, LUA_REGISTRYINDEX, "frames");
    lua_pushinteger(L, 9);
    lua_pushcclosure(L, lua_gettop, 1);
    LUA("local all = ... return function(a, b) local c, d = all(a, b, 0) return c, d, a end");
    lua_pushinteger(L, 1);
    lua_pushinteger(L, 2);
    lua_sethook(L, inspect_frame, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE, 0);
    lua_call(L, 2, 3);
    lua_sethook(L, NULL, 0, 0);
    lua_getfield(L, LUA_REGISTRYINDEX, "frames");
    STACK("5 42 3 Lua7:1:0;Lua7:2:0;C3:3:9;C3:4:9;Lua7:3:0;");
    return 0;
}

const luaL_Reg debug_tests[] = {TEST(a_hook_has_the_frame_of_its_event),
                                TEST(frames_are_described), TEST(locals_of_hot_code_are_changed),
                                TEST(upvalues_are_reached), TEST(hooks_see_events),
                                TEST(a_lua_hook_is_saved_and_restored), TEST(hooks_yield),
                                TEST(a_signal_stops_an_endless_loop), {0}};
