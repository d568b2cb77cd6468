/* Living in a host's process: its forks, signals, locale and restrictions. Each test runs in a child. */

#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "gibbous.h"

/* PUC Lua has none of these, and skips the tests that need them. */
#pragma weak gibbous_settimeout
#pragma weak gibbous_stopped

/* Runs `test` in a child, which has a minute. */
static int in_child(lua_State *L, lua_CFunction test) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        lua_pushcfunction(L, test);
        int status = lua_pcall(L, 0, 0, 0);
        if (status != LUA_OK) fprintf(stderr, "%s\n", lua_tostring(L, -1));
        /* Ending this way keeps Valgrind from counting the parent's memory as the child's leaks. */
        execlp(status == LUA_OK ? "true" : "false", "test", (char *)NULL);
        _exit(1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status == 0 ? 0 : luaL_error(L, "the child ended with status %d", status);
}

static lua_State *limited;

static int outrun_the_limit(lua_State *L) {
    CHECK(luaL_dostring(limited, "while true do end") && gibbous_stopped(limited) == GIBBOUS_TIMEDOUT);
    return 0;
}

static int outrun_a_new_limit(lua_State *L) {
    gibbous_settimeout(limited, 0.02);
    in_child(L, outrun_the_limit);
    return outrun_the_limit(L);
}

static int time_limits_hold_in_children_and_theirs(lua_State *L) {
    if (!gibbous_settimeout) return 0;
    limited = luaL_newstate();
    gibbous_settimeout(limited, 1000);
    in_child(L, outrun_a_new_limit);
    gibbous_settimeout(limited, 0.1);
    in_child(L, outrun_the_limit);
    outrun_the_limit(L);
    lua_close(limited);
    return 0;
}

static int wait_for_a_blocked_signal(lua_State *L) {
    gibbous_settimeout(L, 1000);
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigprocmask(SIG_BLOCK, &set, NULL);
    /* Any thread that takes it ends the process. */
    kill(getpid(), SIGUSR1);
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    int received;
    CHECK(sigwait(&set, &received) == 0 && received == SIGUSR1);
    return 0;
}

static int the_timer_takes_no_signal(lua_State *L) {
    return gibbous_settimeout ? in_child(L, wait_for_a_blocked_signal) : 0;
}

static int give_seven(lua_State *L) {
    lua_pushinteger(L, 7);
    return 1;
}

static int use_a_stopped_state(lua_State *L) {
    lua_State *S = limited = luaL_newstate();
    luaL_openlibs(S);
    CHECK(!luaL_dostring(S, "local function spin() while true do end end\n"
                            "local meta = {__gc = function() finalized = true end}\n"
                            "for name in ('index newindex len lt add concat tostring close call'):gmatch '%a+' do\n"
                            "  meta['__' .. name] = spin\n"
                            "end\n"
                            "dropped = setmetatable({}, {__gc = meta.__gc})\n"
                            "return setmetatable({}, meta)"));
    /* The limit passes during the first of these calls, none of which is protected. */
    gibbous_settimeout(S, 0.02);
    lua_pushvalue(S, 1);
    lua_call(S, 0, 2);
    CHECK(gibbous_stopped(S) && lua_gettop(S) == 3 && lua_isnil(S, 2) && lua_isnil(S, 3));
    lua_settop(S, 1);
    CHECK(lua_getfield(S, 1, "absent") == LUA_TNIL);
    lua_setfield(S, 1, "absent");
    CHECK(luaL_len(S, 1) == 0 && !lua_compare(S, 1, 1, LUA_OPLT));
    CHECK(!strcmp(luaL_tolstring(S, 1, NULL), "time limit exceeded"));
    lua_pushvalue(S, 1);
    lua_arith(S, LUA_OPADD);
    lua_pushvalue(S, 1);
    lua_pushliteral(S, "x");
    lua_concat(S, 3);
    CHECK(lua_gettop(S) == 2 && lua_isnil(S, 2));
    lua_copy(S, 1, 2);
    lua_toclose(S, 2);
    lua_settop(S, 1);

    lua_pushnil(S);
    lua_setglobal(S, "dropped");
    lua_gc(S, LUA_GCCOLLECT);
    lua_gc(S, LUA_GCSTEP, 0);
    luaL_requiref(S, "seven", give_seven, 1);
    lua_getglobal(S, "tostring");
    lua_pushnumber(S, 0.5);
    lua_call(S, 1, 1);
    luaL_gsub(S, "a-b", "-", "+");
    luaL_traceback(S, S, "why", 0);
    lua_concat(S, 4);
    CHECK(lua_gettop(S) == 2 && !strcmp(lua_tostring(S, 2), "70.5a+bwhy\nstack traceback:"));
    CHECK(gibbous_stopped(S) == GIBBOUS_TIMEDOUT && luaL_dostring(S, "return 1"));

    gibbous_settimeout(S, 0);
    CHECK(!luaL_dostring(S, "collectgarbage() assert(finalized)"));
    lua_close(S);
    return 0;
}

static int no_call_panics_after_a_time_limit(lua_State *L) {
    return gibbous_settimeout ? in_child(L, use_a_stopped_state) : 0;
}

/* Linux has had this since 6.3. */
static int forbid_executable_memory(lua_State *L) {
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    lua_pushboolean(L, prctl(SET_MDWE, (long)REFUSE_EXEC_GAIN, 0L, 0L, 0L) == 0);
    return 1;
}

static int run_across_a_ban(lua_State *L) {
    lua_pushcfunction(L, forbid_executable_memory);
    LUA("local forbid, total = ..., 0\n"
        "local function sum(count) local sum = 0 for i = 1, count do sum = sum + i end return sum end\n"
        "local function step(i) if i == 5000 then forbid() end return i > 5000 and sum(3) or 1 end\n"
        "for i = 1, 10000 do total = total + step(i) end\n"
        "local has_ffi, ffi = pcall(require, 'ffi')\n"
        "for i = 1, has_ffi and 100 or 0 do assert(ffi.cast('int (*)(int)', function(n) return n + i end)(1) == i + 1) end\n"
        "return total");
    STACK("35000");
    return 0;
}

static int code_goes_on_after_a_ban_on_executable_memory(lua_State *L) {
    /* Valgrind maps its own memory as executable, so the ban would end it as soon as it needed more. */
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload") ? 0 : in_child(L, run_across_a_ban);
}

/* CI makes this locale, and sets LOCPATH. */
static int set_the_locale_from_c(lua_State *L) {
    const char *facts = "return 0.5 .. '', tonumber '0,5' ~= nil, 'a' < 'B', ('\\225'):find '%l'";
    LUA(facts);
    STACK("0.5 false false nil");
    if (!setlocale(LC_ALL, "pt_BR.ISO-8859-1")) return 0;
    LUA(facts);
    lua_pushfstring(L, "%f", 2.0);
    STACK("0,5 true true 1 1 2,0");
    return 0;
}

static int a_locale_that_c_code_sets_is_followed(lua_State *L) {
    return in_child(L, set_the_locale_from_c);
}

const luaL_Reg process_tests[] = {TEST(time_limits_hold_in_children_and_theirs), TEST(the_timer_takes_no_signal),
                                  TEST(no_call_panics_after_a_time_limit),
                                  TEST(code_goes_on_after_a_ban_on_executable_memory),
                                  TEST(a_locale_that_c_code_sets_is_followed), {0}};
