#include "check.h"

static int results_are_adjusted(lua_State *L) {
    for (int wanted = -1; wanted <= 3; wanted += 2) {
        luaL_loadstring(L, "return ...");
        lua_pushinteger(L, 1);
        lua_pushinteger(L, 2);
        lua_call(L, 2, wanted);
    }
    STACK("1 2 1 1 2 nil");
    return 0;
}

static int raise_first(lua_State *L) {
    lua_settop(L, 1);
    return lua_error(L);
}

static int call_first(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int allocate_too_much(lua_State *L) {
    lua_newuserdatauv(L, (size_t)1 << 60, 0);
    return 0;
}

static int errors_have_a_status(lua_State *L) {
    luaL_loadstring(L, "return 'handled ' .. ...");
    lua_pushcfunction(L, call_first);
    lua_pushcfunction(L, raise_first);
    lua_pushinteger(L, 7);
    CHECK(lua_pcall(L, 2, 3, -4) == LUA_ERRRUN);
    lua_pushcfunction(L, allocate_too_much);
    CHECK(lua_pcall(L, 0, 0, 1) == LUA_ERRMEM);
    lua_pushnil(L);
    CHECK(lua_pcall(L, 0, 0, 0) == LUA_ERRRUN);
    STACK("function handled 7 not enough memory attempt to call a nil value");
    lua_pushcfunction(L, call_first);
    LUA("local call = ... local function f() return (call(f)) end return select(2, pcall(f)):match('C stack overflow')");
    STACK("C stack overflow");
    return 0;
}

static int hot_code_catches_errors_from_c(lua_State *L) {
    lua_pushcfunction(L, call_first);
    lua_pushcfunction(L, raise_first);
    LUA("local call, raise = ... local sum = 0.5 "
        "local function f(i) if i % 3 == 0 then raise(-i) end return i end "
        "for i = 1, 3000 do sum = sum + select(2, pcall(call, f, i)) end return sum");
    STACK("1498500.5");
    return 0;
}

/* closing(how, a, b): marks a and b, then lets go of them in one of four ways. */
static int closing(lua_State *L) {
    lua_toclose(L, 2);
    lua_toclose(L, 3);
    switch (lua_tointeger(L, 1)) {
    case 1: lua_settop(L, 2); break;
    case 2: lua_closeslot(L, 3); CHECK(lua_isnil(L, 3)); break;
    case 3: return luaL_error(L, "failed");
    }
    lua_pushliteral(L, "result");
    return 1;
}

static int marked_slots_are_closed(lua_State *L) {
    lua_pushcfunction(L, closing);
    LUA("local closing, log = ..., {} "
        "local function new(name, pause) return setmetatable({}, {__close = function(_, problem) "
        "  log[#log + 1] = name .. (problem or '') if pause then coroutine.yield(name) end end}) end "
        "for how = 0, 3 do local _, result = pcall(closing, how, new 'a', new 'b') log[#log + 1] = result end "
        "local step = coroutine.wrap(closing) "
        "return table.concat(log, ','), step(0, new('c', true), new('d', true)), step(), step(), "
        "  select(2, pcall(closing, 0, false, {}))");
    STACK("b,a,result,b,a,result,b,a,result,bfailed,afailed,failed d c result "
          "variable '(C temporary)' got a non-closable value");
    return 0;
}

static int write_piece(lua_State *L, const void *bytes, size_t size, void *data) {
    (void)L;
    luaL_addlstring(data, bytes, size);
    return 0;
}

static int refuse_piece(lua_State *L, const void *bytes, size_t size, void *data) {
    (void)L, (void)bytes, (void)size, (void)data;
    return 42;
}

struct source { const char *bytes; size_t length; };

static const char *read_byte(lua_State *L, void *data, size_t *size) {
    struct source *source = data;
    if (!source->bytes) luaL_error(L, "unreadable");
    *size = source->length > 0;
    source->length -= *size;
    return source->bytes++;
}

static int chunks_are_dumped_and_loaded(lua_State *L) {
    luaL_Buffer buffer;
    struct source source;
    luaL_buffinit(L, &buffer);
    luaL_loadstring(L, "return 6 * 7");
    CHECK(lua_dump(L, refuse_piece, NULL, 0) == 42 && lua_dump(L, write_piece, &buffer, 1) == 0);
    lua_pop(L, 1);
    luaL_pushresult(&buffer);
#if LUA_VERSION_NUM == 504
    CHECK(lua_dump(L, refuse_piece, NULL, 0) == 1);
#endif
    source.bytes = lua_tolstring(L, 1, &source.length);
    CHECK(luaL_loadbufferx(L, source.bytes, source.length, "=x", "t") == LUA_ERRSYNTAX);
    CHECK(lua_load(L, read_byte, &source, "=x", "b") == LUA_OK);
    lua_call(L, 0, 1);
    lua_remove(L, 1);
    STACK("attempt to load a binary chunk (mode is 't') 42");
    CHECK(lua_load(L, read_byte, &(struct source){"x =", 3}, NULL, NULL) == LUA_ERRSYNTAX);
    CHECK(lua_load(L, read_byte, &(struct source){NULL, 0}, NULL, NULL) == LUA_ERRRUN);
    CHECK(luaL_loadfilex(L, "/nonexistent/x.lua", NULL) == LUA_ERRFILE);
    STACK("[string \"?\"]:1: unexpected symbol near <eof> unreadable "
          "cannot open /nonexistent/x.lua: No such file or directory");
    return 0;
}

/* Calls the C function behind its upvalue directly, and adds a result to those that that gives. */
static int call_directly(lua_State *L) {
    int count = lua_tocfunction(L, lua_upvalueindex(1))(L);
    lua_pushliteral(L, "back");
    return count + 1;
}

static int wrap_directly(lua_State *L) {
    lua_pushcclosure(L, call_directly, 1);
    return 1;
}

static int library_functions_return_to_a_direct_caller(lua_State *L) {
    lua_pushcfunction(L, wrap_directly);
    LUA("local direct, found = ..., {}\n"
        "local function note(...) for nth = 1, select('#', ...) do found[#found + 1] = select(nth, ...) end end\n"
        "note(direct(pcall)(math.abs, -1))\n"
        "note(direct(pcall)(error, 'e'))\n"
        "note(direct(xpcall)(error, string.upper, 'x'))\n"
        "note(direct(coroutine.resume)(coroutine.create(coroutine.yield), 2))\n"
        "note(direct(pairs)(setmetatable({}, {__pairs = function() return 3, 4, 5 end})))\n"
        "note(direct(dofile)('/dev/null'))\n"
        "local step = coroutine.wrap(function() return direct(pcall)(coroutine.yield, 6) end)\n"
        "note(step()) note(step(7))\n"
        "return table.unpack(found)");
    STACK("true 1 back false e back false X back true 2 back 3 4 5 back back 6 true 7");
    return 0;
}

struct stream { const char *bytes; size_t position, size; };

static const char *read_stream(lua_State *L, void *data, size_t *size) {
    struct stream *stream = data;
    (void)L;
    *size = stream->position < stream->size;
    return stream->bytes + (stream->position += *size) - *size;
}

static int loading_stops_at_the_end_of_a_binary_chunk(lua_State *L) {
    LUA("local first = string.dump(function() return 'first' end)\n"
        "return first .. string.dump(load 'return 2', true) .. first:sub(1, -2)");
    struct stream stream = {lua_tostring(L, 1), 0, lua_rawlen(L, 1)};
    for (int nth = 0; nth < 3; nth++) {
        if (lua_load(L, read_stream, &stream, "=stream", NULL) == LUA_OK) lua_call(L, 0, 1);
    }
    lua_remove(L, 1);
    STACK("first 2 stream: bad binary format (truncated chunk)");
    return 0;
}

const luaL_Reg call_tests[] = {TEST(library_functions_return_to_a_direct_caller),
                               TEST(loading_stops_at_the_end_of_a_binary_chunk),
                               TEST(results_are_adjusted), TEST(errors_have_a_status),
                               TEST(hot_code_catches_errors_from_c), TEST(marked_slots_are_closed),
                               TEST(chunks_are_dumped_and_loaded), {0}};
