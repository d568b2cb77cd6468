/* What only Lua 5.5's interface has. */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

#if LUA_VERSION_NUM == 505

struct buffers { int made, freed, wrong; };

static void *release(void *data, void *block, size_t old_size, size_t size) {
    struct buffers *buffers = data;
    buffers->wrong += size != 0 || old_size != strlen(block) + 1;
    buffers->freed++;
    memset(block, '!', old_size);
    free(block);
    return NULL;
}

/* Pushes `length` copies of a letter, and gives the buffer. */
static char *push_external(lua_State *L, struct buffers *buffers, char letter, size_t length) {
    char *text = calloc(length + 1, 1);
    if (!text) abort();
    buffers->made++;
    lua_pushexternalstring(L, memset(text, letter, length), length, release, buffers);
    return text;
}

static int external_strings_are_freed_when_they_die(lua_State *L) {
    const size_t lengths[] = {2, 40, 41, 5000};
    for (int nth = 0; nth < 4; nth++) {
        struct buffers buffers = {0};
        lua_State *other = luaL_newstate();
        const char *text = push_external(other, &buffers, 'q', lengths[nth]);
        lua_gc(other, LUA_GCCOLLECT);
        CHECK(buffers.freed == 0 && !strcmp(lua_tostring(other, 1), text) && lua_rawlen(other, 1) == lengths[nth]);
        CHECK(lengths[nth] <= 40 || lua_tostring(other, 1) == text);
        push_external(other, &buffers, 'r', lengths[nth]);
        lua_remove(other, 1);
        lua_gc(other, LUA_GCCOLLECT);
        CHECK(buffers.freed == 1);
        lua_close(other);
        CHECK(buffers.freed == 2 && buffers.wrong == 0);
    }
    return 0;
}

static struct buffers shared_buffers;

static int external(lua_State *L) {
    push_external(L, &shared_buffers, 'e', luaL_checkinteger(L, 1));
    return 1;
}

static int external_strings_are_like_any_other(lua_State *L) {
    static const char fixed[] = "a text that lasts as long as the program, and is never freed";
    CHECK(lua_pushexternalstring(L, fixed, sizeof fixed - 1, NULL, NULL) == fixed && lua_tostring(L, 1) == fixed);
    CHECK(lua_pushexternalstring(L, fixed + sizeof fixed - 6, 5, NULL, NULL) == fixed + sizeof fixed - 6);
    lua_pushcfunction(L, external);
    LUA("local fixed, short, external = ...\n"
        "local keys, count = {eee = 1, [('e'):rep(300)] = 2, [''] = 4}, 0\n"
        "for i = 1, 3000 do\n"
        "  count = count + keys[external(3)] + keys[external(300)] + keys[external(0)]\n"
        "  assert(external(3) == 'eee' and (external(300) .. i):sub(300) == 'e' .. i)\n"
        "end\n"
        "return count, fixed:match '%a+$' == short");
    STACK("21000 true");
    lua_gc(L, LUA_GCCOLLECT);
    /* A short string that lives on may keep its last buffer. */
    CHECK(shared_buffers.made == 15000 && shared_buffers.freed >= 14998 && shared_buffers.wrong == 0);
    return 0;
}

static int few_large_buffers_wait_for_the_collector(lua_State *L) {
    struct buffers buffers = {0};
    lua_State *other = luaL_newstate();
    int most = 0;
    for (int nth = 0; nth < 2000; nth++) {
        push_external(other, &buffers, 'x', 100000);
        lua_pop(other, 1);
        if (buffers.made - buffers.freed > most) most = buffers.made - buffers.freed;
    }
    lua_close(other);
    CHECK(most < 500 && buffers.freed == 2000);
    return 0;
}

static int is_refusing;

static void *allocate_until_told(void *data, void *block, size_t old_size, size_t size) {
    return is_refusing && size > 0 ? NULL : luaL_alloc(data, block, old_size, size);
}

static int keep_external_strings(lua_State *L) {
    struct buffers *buffers = lua_touserdata(L, 1);
    lua_createtable(L, 100000, 0);
    is_refusing = 1;
    for (int key = 1; key <= 100000; key++) push_external(L, buffers, 'x', 50), lua_rawseti(L, 2, key);
    return 0;
}

static int a_buffer_is_freed_if_its_string_cannot_be_made(lua_State *L) {
    struct buffers buffers = {0};
    lua_State *other = lua_newstate(allocate_until_told, NULL, luaL_makeseed(NULL));
    lua_pushcfunction(other, keep_external_strings);
    lua_pushlightuserdata(other, &buffers);
    int status = lua_pcall(other, 1, 0, 0), freed_early = buffers.freed;
    is_refusing = 0;
    lua_close(other);
    CHECK(status == LUA_ERRMEM && freed_early > 0 && buffers.freed == buffers.made && buffers.wrong == 0);
    return 0;
}

static int chunks_load_from_fixed_buffers(lua_State *L) {
    size_t length;
    LUA("return string.dump(load('return \"' .. ('k'):rep(50) .. '\", 7'))");
    const char *chunk = lua_tolstring(L, 1, &length);
    CHECK(luaL_loadbufferx(L, chunk, length, "=fixed", "B") == LUA_OK);
    lua_call(L, 0, 2);
    CHECK(lua_rawlen(L, 2) == 50 && lua_tointeger(L, 3) == 7);
    lua_settop(L, 0);
    CHECK(luaL_loadbufferx(L, "return", 6, "=text", "B") == LUA_ERRSYNTAX);
    CHECK(luaL_loadbufferx(L, "return", 6, "=text", "Bt") == LUA_OK);
    STACK("attempt to load a text chunk (mode is 'B') function");
    return 0;
}

static int note_piece(lua_State *L, const void *bytes, size_t size, void *data) {
    int *ends = data;
    *ends = bytes ? 0 : *ends + (size == 0);
    if (!bytes) lua_pushliteral(L, "left behind");
    return 0;
}

static int a_dump_says_when_it_ends(lua_State *L) {
    int ends = 0;
    luaL_loadstring(L, "return 1");
    CHECK(lua_dump(L, note_piece, &ends, 0) == 0 && ends == 1);
    STACK("function");
    return 0;
}

static int numbers_are_written_to_buffers(lua_State *L) {
    char text[LUA_N2SBUFFSZ];
    LUA("return 1 / 3, -7, '8'");
    CHECK(lua_numbertocstring(L, 1, text) == 20 && !strcmp(text, "0.33333333333333331"));
    CHECK(lua_numbertocstring(L, 2, text) == 3 && !strcmp(text, "-7") && lua_numbertocstring(L, 3, text) == 0);
    lua_pushfstring(L, "%f", 0.1 + 0.2);
    STACK("0.33333333333333331 -7 8 0.30000000000000004");
    return 0;
}

static int libraries_are_selected(lua_State *L) {
    void *data;
    lua_State *other = luaL_newstate();
    CHECK(lua_getallocf(other, &data) == luaL_alloc && !data);
    luaL_openselectedlibs(other, LUA_GLIBK | LUA_LOADLIBK | LUA_OSLIBK, LUA_TABLIBK | LUA_OSLIBK);
    CHECK(lua_gettop(other) == 0 && lua_rawgeti(other, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD) == LUA_TTHREAD);
    CHECK(!luaL_dostring(other, "return require('table').concat({_VERSION, type(os), type(table), type(io), "
                                "type(package.preload.os)}, ' ')"));
    lua_pushstring(L, lua_tostring(other, -1));
    lua_close(other);
    STACK("Lua 5.5 table nil nil nil");
    return 0;
}

static int parameters_have_numbers(lua_State *L) {
    lua_State *other = luaL_newstate();
    for (int parameter = 0; parameter < LUA_GCPN; parameter++) {
        lua_pushinteger(L, lua_gc(other, LUA_GCPARAM, parameter, 100));
        CHECK(lua_gc(other, LUA_GCPARAM, parameter, -1) == 100);
    }
    CHECK(lua_gc(other, LUA_GCGEN) == LUA_GCINC && lua_gc(other, LUA_GCINC) == LUA_GCGEN);
    lua_close(other);
    STACK("20 50 68 250 200 9600");
    return 0;
}

static int count_added_arguments(lua_State *L) {
    lua_Debug record;
    CHECK(lua_getstack(L, 0, &record) && lua_getinfo(L, "t", &record) && !record.istailcall);
    if (record.extraargs == 1) luaL_checkinteger(L, 1);
    lua_pushinteger(L, record.extraargs);
    return 1;
}

static int frames_know_what_call_has_added(lua_State *L) {
    lua_pushcfunction(L, count_added_arguments);
    LUA("local once = setmetatable({}, {__call = ...})\n"
        "return (...)(), setmetatable({}, {__call = once})(), select(2, pcall(once))");
    STACK("0 2 bad extra argument #1 to '?' (number expected, got table)");
    return 0;
}

static int close_self(lua_State *L) {
    lua_closethread(L, L);
    abort();
}

static int call_protected(lua_State *L) {
    lua_pcall(L, 0, 0, 0);
    abort();
}

static int mark_and_return(lua_State *L) {
    lua_toclose(L, 1);
    lua_toclose(L, 2);
    lua_settop(L, 1);
    return 0;
}

static int a_coroutine_closes_itself(lua_State *L) {
    lua_pushcfunction(L, close_self);
    lua_pushcfunction(L, call_protected);
    lua_pushcfunction(L, mark_and_return);
    LUA("local close, protected, mark = ...\n"
        "local counts = ''\n"
        "local closer = setmetatable({}, {__close = function(...) counts = counts .. select('#', ...) end})\n"
        "mark(closer, closer)\n"
        "local thread = coroutine.create(function() local x <close> = closer protected(close) end)\n"
        "return coroutine.resume(thread), coroutine.status(thread), counts");
    STACK("true dead 111");
    return 0;
}

static void *end_process(void *data, void *block, size_t old_size, size_t size) {
    (void)data, (void)block, (void)old_size, (void)size;
    /* Ending this way keeps Valgrind from counting the parent's memory as the child's leaks. */
    execlp("true", "test", (char *)NULL);
    return NULL;
}

static int an_exit_that_closes_frees_external_strings(lua_State *L) {
    static const char text[] = "a text that is too long to be copied as a short string";
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        lua_pushexternalstring(L, text, sizeof text - 1, end_process, NULL);
        LUA("os.exit(1, true)");
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    return 0;
}

const luaL_Reg own_tests[] = {
    TEST(external_strings_are_freed_when_they_die), TEST(external_strings_are_like_any_other),
    TEST(few_large_buffers_wait_for_the_collector), TEST(a_buffer_is_freed_if_its_string_cannot_be_made),
    TEST(chunks_load_from_fixed_buffers), TEST(a_dump_says_when_it_ends), TEST(numbers_are_written_to_buffers),
    TEST(libraries_are_selected), TEST(parameters_have_numbers), TEST(frames_know_what_call_has_added),
    TEST(a_coroutine_closes_itself), TEST(an_exit_that_closes_frees_external_strings), {0}};

#endif
