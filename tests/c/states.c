#include <pthread.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "gibbous.h"

#define HOT_LOOP "local t = {} for i = 1, 3000 do t[i % 50 + 1] = {i, tostring(i)} end return t[1][1]"

struct budget { size_t used, limit; };

static void *allocate(void *data, void *block, size_t old_size, size_t size) {
    struct budget *budget = data;
    size_t others = budget->used - (block ? old_size : 0);
    if (size > 0 && others + size > budget->limit) return NULL;
    budget->used = others + size;
    if (size > 0) return realloc(block, size);
    free(block);
    return NULL;
}

static int a_host_allocator_gets_every_byte_back(lua_State *L) {
    struct budget budget = {0, 4 << 20}, moved;
    void *data;
    lua_State *other = NEW_STATE(allocate, &budget);
    CHECK(lua_getallocf(other, &data) == allocate && data == &budget && budget.used > 0);
    luaL_openlibs(other);
    luaL_loadstring(other, "local t = {} while true do t[#t + 1] = ('x'):rep(5000) end");
    CHECK(lua_pcall(other, 0, 0, 0) == LUA_ERRMEM);
    moved = budget;
    budget.used = 0;
    lua_setallocf(other, allocate, &moved);
    CHECK(!luaL_dostring(other, HOT_LOOP) && lua_tointeger(other, -1) == 3000);
    lua_close(other);
    /* PUC Lua 5.5 gives some strings back to the allocator that made them. */
    CHECK(moved.used + budget.used == 0);
    return 0;
}

static int a_host_allocator_bounds_bytecode_and_buffers(lua_State *L) {
    const char *scripts[] = {"local t = {} for i = 1, 2000 do t[i] = assert(load(('x = 1 '):rep(1000))) end",
                             "local piece = ('y'):rep(1e5); ('x'):rep(100):gsub('.', function() pieces = pieces + 1 return piece end)"};
    for (int nth = 0; nth < 2; nth++) {
        struct budget budget = {0, 2 << 20};
        lua_State *other = NEW_STATE(allocate, &budget);
        luaL_openlibs(other);
        CHECK(!luaL_dostring(other, "pieces = 0") && luaL_dostring(other, scripts[nth]));
        CHECK(strstr(lua_tostring(other, -1), "not enough memory"));
        CHECK(lua_getglobal(other, "pieces") == LUA_TNUMBER && lua_tointeger(other, -1) < 50);
        lua_close(other);
        CHECK(budget.used == 0);
    }
    return 0;
}

static int a_state_starts_small(lua_State *L) {
    struct budget budget = {0, 64 << 10};
    /* The stress modes lay the heap out in their own way. */
    const char *options = getenv("GIBBOUS_OPTIONS");
    if (options && strstr(options, "--stress")) return 0;
    lua_State *other = NEW_STATE(allocate, &budget);
    CHECK(other);
    luaL_openlibs(other);
    CHECK(budget.used < 48 << 10);
    CHECK(!luaL_dostring(other, "local last for i = 1, 20000 do last = {'item' .. i} end return #last[1]"));
    CHECK(lua_tointeger(other, -1) == 9);
    lua_close(other);
    return 0;
}

static int fill(lua_State *L) {
    luaL_openlibs(L);
    return luaL_dostring(L, "return ('x'):rep(20000)") ? lua_error(L) : 0;
}

static int short_memory_is_an_error(lua_State *L) {
    int status = LUA_ERRMEM;
    for (size_t limit = 0; status != LUA_OK; limit += 4000) {
        struct budget budget = {0, limit};
        lua_State *other = NEW_STATE(allocate, &budget);
        if (other) {
            lua_pushcfunction(other, fill);
            status = lua_pcall(other, 0, 0, 0);
            lua_close(other);
        }
        CHECK(budget.used == 0 && (status == LUA_OK || status == LUA_ERRMEM) && limit < 1 << 20);
    }
    return 0;
}

static void *work(void *sum) {
    for (int round = 0; round < 3; round++) {
        lua_State *L = luaL_newstate();
        luaL_openlibs(L);
        if (!luaL_dostring(L, HOT_LOOP)) *(lua_Integer *)sum += lua_tointeger(L, -1);
        lua_close(L);
    }
    return NULL;
}

static int states_run_on_many_threads(lua_State *L) {
    pthread_t threads[4];
    lua_Integer sums[4] = {0};
    for (int nth = 0; nth < 4; nth++) pthread_create(&threads[nth], NULL, work, &sums[nth]);
    for (int nth = 0; nth < 4; nth++) pthread_join(threads[nth], NULL), lua_pushinteger(L, sums[nth]);
    STACK("9000 9000 9000 9000");
    return 0;
}

static int libraries_open_one_by_one(lua_State *L) {
    const luaL_Reg libraries[] = {{"_G", luaopen_base}, {"package", luaopen_package}, {"coroutine", luaopen_coroutine},
                                  {"table", luaopen_table}, {"io", luaopen_io}, {"os", luaopen_os},
                                  {"string", luaopen_string}, {"math", luaopen_math}, {"utf8", luaopen_utf8},
                                  {"debug", luaopen_debug}};
    lua_State *other = luaL_newstate();
    for (int nth = 0; nth < 10; nth++) {
        CHECK(lua_getglobal(other, libraries[nth].name) == LUA_TNIL);
        luaL_requiref(other, libraries[nth].name, libraries[nth].func, 1);
        CHECK(lua_getglobal(other, libraries[nth].name) == LUA_TTABLE);
        lua_settop(other, 0);
    }
    CHECK(!luaL_dostring(other, "return utf8.char(math.floor(65.5)):lower() .. io.type(require('io').stdin)"));
    lua_pushstring(L, lua_tostring(other, -1));
    lua_close(other);
    STACK("afile");
    return 0;
}

static jmp_buf escape;

static int panic(lua_State *L) {
    (void)L;
    longjmp(escape, 1);
}

static int a_panic_function_may_jump_out(lua_State *L) {
    lua_State *other = luaL_newstate();
    CHECK(lua_atpanic(other, panic) && lua_atpanic(other, panic) == panic);
    for (volatile int round = 0; round < 3; round++) {
        if (setjmp(escape)) continue;
        luaL_loadbuffer(other, "local t t.x = 1", 15, "=unprotected");
        lua_call(other, 0, 0);
    }
    lua_pushstring(L, lua_tostring(other, -1));
    CHECK(lua_gettop(other) == 1 && !luaL_dostring(other, "return 1"));
    lua_close(other);
    STACK("unprotected:1: attempt to index a nil value (local 't')");
    return 0;
}

static void note_warning(void *data, const char *piece, int continues) {
    strcat(strcat(data, piece), continues ? "" : ";");
}

static void raise_warning(void *data, const char *piece, int continues) {
    (void)continues;
    lua_pushstring(data, piece);
    lua_error(data);
}

static int warnings_reach_the_host(lua_State *L) {
    char log[200] = "";
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    lua_setwarnf(other, raise_warning, other);
    CHECK(!luaL_dostring(other, "return select(2, pcall(warn, 'raised'))"));
    lua_pushstring(L, lua_tostring(other, -1));
    lua_setwarnf(other, NULL, NULL);
    lua_warning(other, "unheard", 0);
    lua_setwarnf(other, note_warning, log);
    lua_warning(other, "from ", 1);
    CHECK(!luaL_dostring(other, "warn('C ', 'and Lua') kept = setmetatable({}, {__gc = function() error('late', 0) end})"));
    lua_close(other);
    lua_pushstring(L, log);
    STACK("raised from C and Lua;error in __gc (late);");
    return 0;
}

static int the_main_thread_can_be_resumed(lua_State *L) {
    int count;
    lua_State *other = luaL_newstate();
    *(int **)lua_getextraspace(other) = &count;
    CHECK(*(int **)lua_getextraspace(lua_newthread(other)) == &count);
    lua_pop(other, 1);
    luaL_openlibs(other);
    luaL_loadstring(other, "coroutine.yield(1, 2) return 3");
    CHECK(lua_resume(other, NULL, 0, &count) == LUA_YIELD && count == 2);
    lua_pop(other, 2);
    CHECK(lua_resume(other, NULL, 0, &count) == LUA_OK && lua_tointeger(other, -1) == 3);
    lua_close(other);
    return 0;
}

static size_t bytes_in_use(lua_State *L) {
    return (size_t)lua_gc(L, LUA_GCCOUNT) * 1024 + lua_gc(L, LUA_GCCOUNTB);
}

static int the_collector_takes_requests(lua_State *L) {
    lua_State *other = luaL_newstate();
    CHECK(!lua_gc(other, LUA_GCSTOP) && !lua_gc(other, LUA_GCISRUNNING) && lua_gc(other, 99) == -1);
    size_t before = bytes_in_use(other);
    for (int nth = 0; nth < 100; nth++) lua_newuserdatauv(other, 50000, 0), lua_pop(other, 1);
    CHECK(bytes_in_use(other) >= before + 5000000 && !lua_gc(other, LUA_GCRESTART) && lua_gc(other, LUA_GCISRUNNING));
    for (int nth = 0; nth < 1000; nth++) lua_newuserdatauv(other, 50000, 0), lua_pop(other, 1);
    CHECK(bytes_in_use(other) < before + 20000000);
    while (!lua_gc(other, LUA_GCSTEP, 0)) {}
    CHECK(!lua_gc(other, LUA_GCCOLLECT) && bytes_in_use(other) < before + 10000);
    lua_close(other);
    return 0;
}

/* Weak, so that the other tests also run on PUC Lua. */
#pragma weak gibbous_newstate
#pragma weak gibbous_settimeout
#pragma weak gibbous_setmemorylimit
#pragma weak gibbous_interrupt
#pragma weak gibbous_stopped
#pragma weak gibbous_startprofile
#pragma weak gibbous_stopprofile
#pragma weak gibbous_writeprofile
#pragma weak gibbous_writeheapsnapshot

static int options_are_set_for_each_state(lua_State *L) {
    char message[24];
    struct budget budget = {0, 1 << 30};
    if (!gibbous_newstate) return 0;
    CHECK(!gibbous_newstate(NULL, NULL, "--jit=off --jot", message, sizeof message));
    CHECK(!strcmp(message, "unrecognized option '--") && !gibbous_newstate(NULL, NULL, "x", NULL, 0));
    lua_State *other = gibbous_newstate(allocate, &budget, " --jit=eager --stress=gc --lua=5.5 --lua=5.4", NULL, 0);
    CHECK(lua_version(other) == LUA_VERSION_NUM);
    /* Under that stress, garbage lasts only for a few allocations. */
    for (int nth = 0; nth < 5000; nth++) lua_newtable(other), lua_pop(other, 1);
    CHECK(budget.used > 0 && bytes_in_use(other) < 100000);
    lua_close(other);
    return 0;
}

static int interrupt_self(lua_State *L) {
    gibbous_interrupt(L);
    return 0;
}

static int status_of(lua_State *L, const char *source) {
    int status = luaL_loadstring(L, source);
    if (status == LUA_OK) status = lua_pcall(L, 0, 0, 0);
    lua_settop(L, 0);
    return status;
}

static int limits_stop_a_state_that_can_then_go_on(lua_State *L) {
    if (!gibbous_newstate) return 0;
    lua_State *other = gibbous_newstate(NULL, NULL, "--sandbox", NULL, 0);
    luaL_openlibs(other);
    lua_register(other, "interrupt", interrupt_self);
    CHECK(status_of(other, "assert(io == nil and string.rep)") == LUA_OK && gibbous_stopped(other) == 0);

    gibbous_settimeout(other, 0.02);
    CHECK(status_of(other, "while true do pcall(function() while true do end end) end") == LUA_ERRRUN);
    CHECK(gibbous_stopped(other) == GIBBOUS_TIMEDOUT);
    /* The host can still use a stopped state outside a protected call. */
    lua_newtable(other);
    CHECK(!strcmp(lua_pushfstring(other, "%d", 7), "7") && status_of(other, "while true do end") == LUA_ERRRUN);
    gibbous_settimeout(other, 0);
    CHECK(status_of(other, "pcall(interrupt) while true do end") == LUA_ERRRUN);
    CHECK(gibbous_stopped(other) == GIBBOUS_INTERRUPTED);
    gibbous_settimeout(other, 0);

    gibbous_setmemorylimit(other, 4 << 20);
    CHECK(status_of(other, "return ('x'):rep(8 << 20)") == LUA_ERRMEM);
    gibbous_setmemorylimit(other, 0);
    CHECK(status_of(other, "return ('x'):rep(8 << 20)") == LUA_OK && gibbous_stopped(other) == 0);
    lua_close(other);
    return 0;
}

static int a_host_takes_profiles_and_snapshots(lua_State *L) {
    if (!gibbous_startprofile) return 0;
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    CHECK(!luaL_dostring(other, "Name = os.tmpname() os.remove(Name) Name = Name .. '.txt' return Name"));
    const char *file = lua_tostring(other, 1);
    const char *reread = "local file = io.open(Name) local text = file:read 'a' file:close() os.remove(Name) return text";
    CHECK(!strcmp(gibbous_writeprofile(other, file), "no profile has been started") && gibbous_startprofile(other, 7));
    CHECK(!gibbous_startprofile(other, GIBBOUS_MEMORY));
    CHECK(!luaL_dostring(other, "local list = {} for i = 1, 2e4 do list[i] = {} end return list"));
    CHECK(luaL_ref(other, LUA_REGISTRYINDEX) > 0 && !gibbous_stopprofile(other) && !gibbous_writeprofile(other, file));
    CHECK(!luaL_dostring(other, reread) && strstr(lua_tostring(other, -1), "Still live, by line"));
    CHECK(!gibbous_writeheapsnapshot(other, file) && !luaL_dostring(other, reread));
    CHECK(strstr(lua_tostring(other, -1), "%  registry[") && strstr(lua_tostring(other, -1), "20000 x table"));
    lua_close(other);
    return 0;
}

static int popping_too_much_empties_the_frame(lua_State *L) {
    if (!gibbous_stopped) return 0;
    lua_State *other = luaL_newstate();
    lua_pushinteger(other, 1);
    lua_pop(other, 2);
    lua_settop(other, 0);
    CHECK(!luaL_dostring(other, "return 2") && lua_gettop(other) == 1 && lua_tointeger(other, 1) == 2);
    lua_close(other);
    return 0;
}

const luaL_Reg state_tests[] = {TEST(popping_too_much_empties_the_frame),
                                TEST(a_host_allocator_gets_every_byte_back), TEST(short_memory_is_an_error),
                                TEST(a_host_allocator_bounds_bytecode_and_buffers), TEST(a_state_starts_small),
                                TEST(states_run_on_many_threads), TEST(libraries_open_one_by_one),
                                TEST(a_panic_function_may_jump_out), TEST(warnings_reach_the_host),
                                TEST(the_main_thread_can_be_resumed), TEST(the_collector_takes_requests),
                                TEST(options_are_set_for_each_state), TEST(limits_stop_a_state_that_can_then_go_on),
                                TEST(a_host_takes_profiles_and_snapshots), {0}};
