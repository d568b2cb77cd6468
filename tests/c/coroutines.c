#include "check.h"

/* Returns the whole frame, then the status and the context. */
static int report(lua_State *L, int status, lua_KContext context) {
    lua_pushinteger(L, status);
    lua_pushinteger(L, context);
    return lua_gettop(L);
}

static int yield_last(lua_State *L) {
    return lua_yieldk(L, 1, -5, report);
}

static int yield_all(lua_State *L) {
    return lua_yield(L, lua_gettop(L));
}

static int close_after_yield(lua_State *L) {
    lua_toclose(L, 1);
    return lua_yield(L, lua_gettop(L) - 1);
}

/* These two keep their first argument, which is the message handler of the second, and call the next. */
static int callk(lua_State *L) {
    lua_callk(L, lua_gettop(L) - 2, 2, 11, report);
    return report(L, LUA_OK, 0);
}

static int pcallk(lua_State *L) {
    int status = lua_pcallk(L, lua_gettop(L) - 2, LUA_MULTRET, lua_isfunction(L, 1), 22, report);
    return report(L, status, 0);
}

static int call(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

/* Runs `source` as a coroutine's body, resuming it with 'r' until it ends. Leaves all that it gives. */
static void drive(lua_State *L, const char *source) {
    static const luaL_Reg functions[] = {TEST(yield_last), TEST(yield_all), TEST(close_after_yield), TEST(callk),
                                         TEST(pcallk), TEST(call), {0}};
    lua_pushstring(L, source);
    luaL_newlib(L, functions);
    LUA("local source, environment = ... environment.yield = coroutine.yield "
        "local thread = coroutine.create(assert(load(source, '=body', 't', setmetatable(environment, {__index = _G})))) "
        "local all = {} "
        "repeat local given = table.pack(coroutine.resume(thread, 'r')) "
        "  for i = 2, given.n do all[#all + 1] = type(given[i]) == 'function' and 'f' or tostring(given[i]) end "
        "  all[#all + 1] = '|' "
        "until coroutine.status(thread) == 'dead' return table.concat(all, ' ')");
}

static int yields_go_on_in_continuations(lua_State *L) {
    drive(L, "yield(yield_last(1, 2)) return yield_all(3, 4)");
    STACK("2 | 1 r 1 -5 | 3 4 | r |");
    drive(L, "yield(callk('kept', math.max, 1, 2)) return callk('kept', function(...) return yield(...) end, 9)");
    STACK("kept 2 nil 0 0 | 9 | kept r nil 1 11 |");
    drive(L, "return pcallk(0, callk, 'kept', pcall, yield_last, 7)");
    STACK("7 | 0 kept true r 1 11 1 22 |");
    drive(L, "yield(pcall(call, yield)) return pcall(callk, 0, function() yield() error('late', 0) end)");
    STACK("false attempt to yield across a C-call boundary | | false late |");
    return 0;
}

static int slots_are_closed_after_a_yield(lua_State *L) {
    drive(L, "local function closer(f) return setmetatable({}, {__close = f}) end "
             "yield('got', close_after_yield(closer(function() yield('closing') end), 1)) "
             "return pcall(close_after_yield, closer(function() error('late', 0) end), 2)");
    STACK("1 | closing | got r | 2 | false late |");
    return 0;
}

static int errors_go_on_in_continuations(lua_State *L) {
    drive(L, "yield(pcallk(0, error, 'early')) yield(pcallk(0, nil)) "
             "return pcallk(string.upper, function() yield() error('late', 0) end)");
    STACK("0 early 2 22 | 0 attempt to call a nil value 2 22 | | f LATE 2 22 |");
    drive(L, "local function closer(f) return setmetatable({}, {__close = f}) end "
             "return pcallk(string.upper, function() "
             "  local a <close> = closer(function(_, problem) yield(problem) end) "
             "  local b <close> = closer(function(_, problem) yield(problem) error('second', 0) end) "
             "  error('first', 0) end)");
    STACK("FIRST | SECOND | f SECOND 2 22 |");
    return 0;
}

static int hot_code_yields_through_c(lua_State *L) {
    static const luaL_Reg functions[] = {TEST(yield_last), TEST(callk), TEST(pcallk), {0}};
    luaL_newlib(L, functions);
    LUA("local c = ... "
        "local function inner(i) local got = c.yield_last(i) if i % 4 == 0 then error(got + 1, 0) end return got end "
        "local function middle(i) local _, got = c.callk(0, inner, i) return got end "
        "local step = coroutine.wrap(function() local sum = 0.5 "
        "  for i = 1, 2000 do local _, got = c.pcallk(0, middle, i) sum = sum + got end return sum end) "
        "local last = step() for _ = 1, 2000 do last = step(last * 2) end return last");
    STACK("4002500.5");
    return 0;
}

static int hosts_resume_threads(lua_State *L) {
    int count;
    lua_State *thread = lua_newthread(L);
    CHECK(lua_isyieldable(thread) && !lua_isyieldable(L) && lua_status(thread) == LUA_OK);
    luaL_loadstring(thread, "return coroutine.yield(...) .. '!', 2");
    lua_pushinteger(thread, 1);
    CHECK(lua_resume(thread, L, 1, &count) == LUA_YIELD && count == 1 && lua_status(thread) == LUA_YIELD);
    lua_xmove(thread, L, 1);
    lua_gc(L, LUA_GCCOLLECT);
    lua_pushfstring(L, "%d?", 5);
    lua_xmove(L, thread, 1);
    for (int nth = 0; nth < 20000; nth++) lua_createtable(L, 4, 0), lua_pop(L, 1);
    CHECK(lua_resume(thread, L, 1, &count) == LUA_OK && count == 2);
    lua_xmove(thread, L, 2);
    CHECK(lua_resume(thread, L, 0, &count) == LUA_ERRRUN && lua_status(thread) == LUA_OK);
    lua_xmove(thread, L, 1);
    STACK("thread 1 5?! 2 cannot resume dead coroutine");
    return 0;
}

static int failed_threads_are_inspected_and_reused(lua_State *L) {
    int count;
    const char *source = "local x <close> = setmetatable({}, {__close = function() closed = true end})\nreturn x.y.z";
    lua_State *thread = lua_newthread(L);
    luaL_loadbuffer(thread, source, strlen(source), "=body");
    CHECK(lua_resume(thread, NULL, 0, &count) == LUA_ERRRUN && lua_status(thread) == LUA_ERRRUN);
    luaL_traceback(L, thread, lua_tostring(thread, -1), 0);
    lua_pop(thread, 1);
    lua_getglobal(L, "closed");
    CHECK(lua_closethread(thread, L) == LUA_ERRRUN && lua_gettop(thread) == 1 && lua_status(thread) == LUA_OK);
    CHECK(strstr(lua_tostring(thread, 1), "field 'y'") && lua_resetthread(thread) == LUA_OK && !lua_gettop(thread));
    lua_getglobal(L, "closed");
    lua_pushcfunction(thread, yield_last);
    lua_pushnil(thread);
    CHECK(lua_resume(thread, L, 1, &count) == LUA_YIELD && lua_closethread(thread, L) == LUA_OK);
    lua_pushcfunction(thread, yield_all);
    CHECK(lua_resume(thread, L, 0, &count) == LUA_YIELD && lua_resume(thread, L, 0, &count) == LUA_OK && !count);
    STACK("thread body:2: attempt to index a nil value (field 'y')\nstack traceback:\n\tbody:2: in main chunk nil true");
    LUA("closed = nil");
    return 0;
}

static int call_on_main_thread(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main = lua_tothread(L, -1);
    lua_pop(L, 1);
    CHECK(lua_checkstack(main, 2));
    lua_xmove(L, main, 1);
    lua_pushinteger(L, lua_pcall(main, 0, 1, 0));
    lua_xmove(main, L, 1);
    return 2;
}

static int waiting_threads_can_call(lua_State *L) {
    lua_pushcfunction(L, call_on_main_thread);
    LUA("local call = ... return coroutine.wrap(function() "
        "  local status, is_main = call(function() collectgarbage() return select(2, coroutine.running()) end) "
        "  return status, is_main, call(function() error('there', 0) end) end)()");
    STACK("0 true 2 there");
    return 0;
}

const luaL_Reg coroutine_tests[] = {TEST(yields_go_on_in_continuations), TEST(errors_go_on_in_continuations),
                                    TEST(slots_are_closed_after_a_yield), TEST(hot_code_yields_through_c),
                                    TEST(hosts_resume_threads),
                                    TEST(failed_threads_are_inspected_and_reused), TEST(waiting_threads_can_call), {0}};
