/* Hosts that do more with the native stack than call and return: fibers, longjmp, and very little room. */

#include <malloc.h>
#include <setjmp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "check.h"
#include "gibbous.h"

/* Null on PUC Lua. */
#pragma weak gibbous_stopped

enum { PAGE = 4096, FIBER_STACK = 64 << 10, MOST_FIBERS = 300 };

static struct fiber {
    ucontext_t context;
    char *stack;
    lua_State *thread;
    int status, has_ended;
} fibers[MOST_FIBERS], *running;
static ucontext_t scheduler;

static int block(lua_State *L) {
    // cppcheck-suppress swapcontextCalled
    swapcontext(&running->context, &scheduler);
    return lua_gettop(L);
}

static int block_and_fail(lua_State *L) {
    block(L);
    return luaL_error(L, "failed %d", (int)luaL_checkinteger(L, 1));
}

static int block_and_yield(lua_State *L) {
    return lua_yield(L, block(L));
}

static int block_and_call(lua_State *L) {
    lua_call(L, block(L) - 1, 1);
    return 1;
}

static void call_in_fiber(void) {
    running->status = lua_pcall(running->thread, 1, 1, 0);
    running->has_ended = 1;
}

static void resume_in_fiber(void) {
    int count;
    running->status = lua_resume(running->thread, NULL, 1, &count);
    running->has_ended = 1;
}

/* Runs `source` on `count` fibers with its number as its argument, switching in a scrambled order. It must return that
   number. */
static int run_fibers(lua_State *L, int count, const char *source) {
    const luaL_Reg functions[] = {TEST(block), TEST(block_and_fail), TEST(block_and_yield), TEST(block_and_call), {0}};
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    lua_pushglobaltable(other);
    luaL_setfuncs(other, functions, 0);
    CHECK(luaL_loadstring(other, source) == LUA_OK);
    for (int nth = 0; nth < count; nth++) {
        struct fiber *fiber = &fibers[nth];
        fiber->thread = lua_newthread(other);
        lua_rawsetp(other, LUA_REGISTRYINDEX, fiber);
        lua_pushvalue(other, -1);
        lua_pushinteger(other, nth);
        lua_xmove(other, fiber->thread, 2);
        fiber->stack = mmap(NULL, PAGE + FIBER_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(fiber->stack != MAP_FAILED && mprotect(fiber->stack, PAGE, PROT_NONE) == 0);
        // cppcheck-suppress getcontextCalled
        getcontext(&fiber->context);
        fiber->context.uc_stack = (stack_t){.ss_sp = fiber->stack + PAGE, .ss_size = FIBER_STACK};
        fiber->context.uc_link = &scheduler;
        fiber->has_ended = 0;
        // cppcheck-suppress makecontextCalled
        makecontext(&fiber->context, nth % 2 ? resume_in_fiber : call_in_fiber, 0);
    }
    unsigned choice = 1;
    for (int left = count; left > 0;) {
        choice = choice * 1103515245 + 12345;
        running = &fibers[(choice >> 16) % count];
        if (running->has_ended) continue;
        // cppcheck-suppress swapcontextCalled
        swapcontext(&scheduler, &running->context);
        if (!running->has_ended) continue;
        left--;
        if (running->status != LUA_OK) luaL_error(L, "%s", lua_tostring(running->thread, -1));
        CHECK(lua_tointeger(running->thread, -1) == running - fibers);
        munmap(running->stack, PAGE + FIBER_STACK);
        /* The thread is garbage, while calls that began during its own go on. */
        lua_pushnil(other);
        lua_rawsetp(other, LUA_REGISTRYINDEX, running);
        if (left < 5) CHECK(!luaL_dostring(other, "collectgarbage() assert(select(2, coroutine.running()))"));
    }
    lua_close(other);
    return 0;
}

static int calls_interleave_on_fibers(lua_State *L) {
    return run_fibers(L, 5,
        "local me, thread = ..., coroutine.running()\n"
        "for round = 1, 100 do\n"
        "  assert(block(me) == me and coroutine.running() == thread)\n"
        "  assert(select(2, pcall(block_and_fail, me)) == 'failed ' .. me)\n"
        "  local step = coroutine.wrap(function() block_and_yield(me) coroutine.yield(block(round)) block_and_fail(7) end)\n"
        "  assert(step() == me and step() == round and select(2, pcall(step)):find 'failed 7')\n"
        "  assert(block_and_call(function(a) return block({a})[1] end, me) == me)\n"
        "  local list = {3, 1, 2}\n"
        "  table.sort(list, function(a, b) return block(a < b) end)\n"
        "  assert(table.concat(list):gsub('.', block) == '123')\n"
        "  local closing = coroutine.create(function() local _ <close> = setmetatable({}, {__close = block}) coroutine.yield() end)\n"
        "  assert(coroutine.resume(closing) and coroutine.close(closing))\n"
        "end\n"
        "return me");
}

static int blocked_fibers_do_not_add_up_to_an_overflow(lua_State *L) {
    return run_fibers(L, MOST_FIBERS, "return select(3, assert(pcall(pcall, function(me) block() return block(me) end, ...)))");
}

static int hot_code_needs_little_native_stack(lua_State *L) {
    return run_fibers(L, 1,
        "local f = function(x) return x end\n"
        "for _ = 1, 9 do\n"
        "  f = load('local g = ... return function(x) for _, y in ipairs {x} do x = select(2, pcall(g, y)) end return x end')(f)\n"
        "end\n"
        "for i = 1, 2500 do assert(f(i) == i) end\n"
        "local function nest(depth) return depth == 0 and 'x' or (('x'):gsub('.', function() return nest(depth - 1) end)) end\n"
        "assert(nest(20) == 'x' and ('a'):rep(100):match(('a?'):rep(100)))\n"
        "assert(load('return ' .. ('({function() return '):rep(30) .. '1' .. (' end})'):rep(30)))\n"
        "return ...");
}

static jmp_buf escape;

static int jump_out(lua_State *L) {
    lua_pushliteral(L, "jumped");
    longjmp(escape, 1);
}

/* Calls its first argument, which jumps back here. Then it fails if its second is true. */
static int catch_jump(lua_State *L) {
    int fails = lua_toboolean(L, 2);
    lua_settop(L, 1);
    if (!setjmp(escape)) lua_call(L, 0, 0);
    return fails ? lua_error(L) : 1;
}

static int longjmp_reaches_an_outer_c_function(lua_State *L) {
    lua_pushcfunction(L, catch_jump);
    lua_pushcfunction(L, jump_out);
    LUA("local catch, jump = ...\n"
        "local function through_sort() table.sort({1, 2}, function() jump() end) end\n"
        "return coroutine.wrap(function()\n"
        "  for _ = 1, 100 do\n"
        "    assert(select(2, pcall(catch, through_sort, true)) == 'jumped')\n"
        "    assert(select(2, pcall(catch, jump)) == 'jumped')\n"
        "  end\n"
        "  return 'ends'\n"
        "end)()");
    STACK("ends");
    return 0;
}

static int longjmp_reaches_the_host(lua_State *L) {
    static const char *const sources[] = {"jump()", "for i = 1, 3000 do if i == 3000 then pcall(jump) end end",
                                          "coroutine.wrap(function() tostring(setmetatable({}, {__tostring = jump})) end)()"};
    lua_State *other = luaL_newstate();
    luaL_openlibs(other);
    lua_register(other, "jump", jump_out);
    static size_t nth;
    for (nth = 0; nth < sizeof sources / sizeof *sources; nth++) {
        if (!setjmp(escape)) CHECK(!luaL_dostring(other, sources[nth]) && !"it jumps");
        lua_settop(other, 0);
        CHECK(luaL_dostring(other, "collectgarbage() error('next', 0)") && !strcmp(lua_tostring(other, -1), "next"));
        CHECK(!luaL_dostring(other, "return coroutine.wrap(math.abs)(-4)") && lua_tointeger(other, -1) == 4);
    }
    lua_close(other);
    return 0;
}

static int jumping_writer(lua_State *L, const void *bytes, size_t size, void *data) {
    (void)bytes, (void)size, (void)data;
    return jump_out(L);
}

static int dump_and_jump(lua_State *L) { return lua_dump(L, jumping_writer, NULL, 0); }

static void jumping_warner(void *data, const char *piece, int continues) {
    (void)data, (void)piece, (void)continues;
    longjmp(escape, 1);
}

static size_t bytes_in_use(void) {
    struct mallinfo2 figures = mallinfo2();
    return figures.uordblks + figures.hblkhd;
}

enum ending { RESET, DROP, RETURN };

/* Runs the function on top, which jumps out, and then ends its frames in one of three ways. */
static void run_until_jump(lua_State *L, enum ending ending) {
    lua_State *thread = ending == RETURN ? L : lua_newthread(L);
    if (ending == RETURN) lua_pushcfunction(L, catch_jump);
    lua_pushvalue(L, -2);
    lua_xmove(L, thread, 1);
    if (!setjmp(escape)) {
        lua_call(thread, ending == RETURN, 0);
        if (ending != RETURN) abort();
    }
    if (ending == RESET) {
        lua_closethread(thread, L);
        /* The thread stays alive, so it is not the collector that frees what it held. */
        luaL_ref(L, LUA_REGISTRYINDEX);
    }
    if (ending == DROP) lua_pop(L, 1);
    lua_gc(L, LUA_GCCOLLECT);
}

static int longjmp_leaks_no_working_memory(lua_State *L) {
    static const char *const sources[] = {
        "(big .. 'bc'):gsub('[bc]', function(c) return c == 'c' and jump() or 'x' end)",
        "('b'):gsub(('a?'):rep(150) .. 'b' .. ('c'):rep(1e4):gsub('c', '%%f[%%z]'), jump)",
        "('%s%s'):format(big, setmetatable({}, { __tostring = jump }))",
        "table.concat(setmetatable({ big }, { __index = jump }), '', 1, 2)",
        "package.searchers = { function() return big end, jump } require(big)",
        "package.searchers = { function() return jump end } require(big)",
        "warn(big)",
        "dump(load('return \"' .. big .. '\"'))",
        "coroutine.wrap(function() coroutine.wrap(string.format)('%s%s', big, setmetatable({}, { __tostring = jump })) end)()"};
    /* PUC Lua's own compiler leaks its buffers. */
    static const char *const loading[] = {
        "load(coroutine.wrap(function() coroutine.yield('a, b = \"' .. big .. '\", function() c = \"' .. big) jump() end))",
        "local chunk, sent = string.dump(load('x = \"' .. big .. '\" return function() end')):sub(1, -30)\n"
        "load(function() if sent then jump() end sent = true return chunk end, big)"};
    enum { ROUNDS = 30, COUNT = sizeof sources / sizeof *sources };
    int count = gibbous_stopped ? COUNT + 2 : COUNT;
    for (int nth = 0; nth < 3 * count; nth++) {
        /* PUC Lua goes wrong later if a C function returns over a large buffer. */
        if (nth % 3 == RETURN && !gibbous_stopped) continue;
        const char *source = nth / 3 < COUNT ? sources[nth / 3] : loading[nth / 3 - COUNT];
        lua_State *other = luaL_newstate();
        luaL_openlibs(other);
        lua_register(other, "jump", jump_out);
        lua_register(other, "dump", dump_and_jump);
        lua_setwarnf(other, jumping_warner, NULL);
        CHECK(!luaL_dostring(other, "big = ('a'):rep(1e5)") && !luaL_loadstring(other, source));
        for (int round = 0; round < 5; round++) run_until_jump(other, (enum ending)(nth % 3));
        size_t before = bytes_in_use();
        for (int round = 0; round < ROUNDS; round++) run_until_jump(other, (enum ending)(nth % 3));
        size_t after = bytes_in_use();
        lua_close(other);
        if (after > before + ROUNDS * 40000) return luaL_error(L, "ending %d leaks in %s", nth % 3, source);
    }
    return 0;
}

const luaL_Reg stack_tests[] = {TEST(calls_interleave_on_fibers), TEST(blocked_fibers_do_not_add_up_to_an_overflow),
                                TEST(hot_code_needs_little_native_stack), TEST(longjmp_reaches_an_outer_c_function),
                                TEST(longjmp_reaches_the_host), TEST(longjmp_leaks_no_working_memory), {0}};
