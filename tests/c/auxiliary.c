#include <errno.h>

#include "check.h"

/* check(kind, argument) */
static int check(lua_State *L) {
    static const char *const kinds[] = {"any", "table", "integer", "number", "string", "thing", "last", "stack",
                                        "optional", "custom", "typed", "where", NULL};
    size_t length;
    switch (luaL_checkoption(L, 1, "optional", kinds)) {
    case 0: luaL_checkany(L, 2); break;
    case 1: luaL_checktype(L, 2, LUA_TTABLE); break;
    case 2: lua_pushinteger(L, luaL_checkinteger(L, 2)); break;
    case 3: lua_pushnumber(L, luaL_checknumber(L, 2)); break;
    case 4: lua_pushstring(L, luaL_checklstring(L, 2, NULL)); break;
    case 5: luaL_checkudata(L, 2, "thing"); break;
    case 6: luaL_checkinteger(L, -1); break;
    case 7: luaL_checkstack(L, 1000000, "why"); break;
    case 8: {
        const char *text = luaL_optlstring(L, 4, "abc", &length);
        lua_pushfstring(L, "%I %f %s %d", luaL_optinteger(L, 2, 1), luaL_optnumber(L, 3, 2), text, (int)length);
        break;
    }
    case 9: return luaL_argerror(L, 1, "custom");
    case 10: return luaL_typeerror(L, 2, "widget");
    default: luaL_where(L, 1);
    }
    return 1;
}

static int arguments_are_checked(lua_State *L) {
    const char *cases[][2] = {
        {"f('any')", "case:1: bad argument #2 to 'f' (value expected)"},
        {"f('table', io.stdout)", "case:1: bad argument #2 to 'f' (table expected, got FILE*)"},
        {"f('integer', '3.0')", "3"},
        {"f('integer', 1.5)", "case:1: bad argument #2 to 'f' (number has no integer representation)"},
        {"f('number', '0x2')", "2.0"},
        {"f('number')", "case:1: bad argument #2 to 'f' (number expected, got no value)"},
        {"f('string', 12)", "12"},
        {"f('string', nil)", "case:1: bad argument #2 to 'f' (string expected, got nil)"},
        {"f('thing', io.stdout)", "case:1: bad argument #2 to 'f' (thing expected, got FILE*)"},
        {"f('last')", "case:1: bad " BY_VERSION("", "extra ") "argument #-1 to 'f' (number expected, got string)"},
        {"f('stack')", "case:1: stack overflow (why)"},
        {"f()", "1 2.0 abc 3"},
        {"f(nil, 5, 6, 7)", "5 6.0 7 1"},
        {"f('other')", "case:1: bad argument #1 to 'f' (invalid option 'other')"},
        {"f('custom')", "case:1: bad argument #1 to 'f' (custom)"},
        {"({f = f}):f()", "case:1: calling 'f' on bad self (string expected, got table)"},
        {"f('typed', debug.upvalueid(load '', 1))", "case:1: bad argument #2 to 'f' (widget expected, got light userdata)"},
        {"f('where')", "case:1: "}};
    for (size_t nth = 0; nth < sizeof cases / sizeof *cases; nth++) {
        lua_pushcfunction(L, check);
        lua_pushstring(L, cases[nth][0]);
        LUA("local f, call = ... return select(2, pcall(load('local f = ... return (' .. call .. ')', '=case'), f))");
        STACK(cases[nth][1]);
    }
    return 0;
}

static int metatables_are_named(lua_State *L) {
    CHECK(luaL_newmetatable(L, "thing"));
    CHECK(!luaL_newmetatable(L, "thing") && lua_rawequal(L, 1, 2));
    LUA("local class = ... function class.__len() return 3 end function class.show(x) return type(x) end");
    void *thing = lua_newuserdatauv(L, 1, 0);
    CHECK(!luaL_testudata(L, 1, "thing") && !luaL_getmetafield(L, 1, "__name"));
    luaL_setmetatable(L, "thing");
    CHECK(luaL_checkudata(L, 1, "thing") == thing && luaL_testudata(L, -1, "thing") && !luaL_testudata(L, 1, "FILE*"));
    CHECK(luaL_len(L, 1) == 3 && !luaL_callmeta(L, 1, "absent") && luaL_callmeta(L, -1, "show"));
    CHECK(luaL_getmetafield(L, 1, "__name") == LUA_TSTRING);
    const char *shown = luaL_tolstring(L, -3, NULL);
    CHECK(!strcmp(shown, lua_pushfstring(L, "thing: %p", thing)));
    lua_pop(L, 2);
    STACK("userdata userdata thing");
    lua_pushnil(L);
    lua_setfield(L, LUA_REGISTRYINDEX, "thing");
    return 0;
}

static int buffers_grow(lua_State *L) {
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (int nth = 0; nth < 3000; nth++) {
        luaL_addchar(&buffer, 'a');
        luaL_addstring(&buffer, "bc");
        luaL_addlstring(&buffer, "d\0e", 2);
        lua_pushinteger(L, nth % 10);
        luaL_addvalue(&buffer);
        memcpy(luaL_prepbuffsize(&buffer, 100), "xy", 2);
        luaL_addsize(&buffer, 2);
        luaL_buffsub(&buffer, 1);
        if (nth % 1000 == 999) lua_gc(L, LUA_GCCOLLECT);
    }
    luaL_addgsub(&buffer, "1.2..3", ".", "::");
    luaL_pushresult(&buffer);
    memset(luaL_buffinitsize(L, &buffer, 5000), 'z', 5000);
    luaL_pushresultsize(&buffer, 4000);
    CHECK(!strcmp(luaL_gsub(L, "aaab", "aa", ""), "ab") && lua_gettop(L) == 3);
    LUA("local mixed, plain = ... return #mixed, mixed:gsub('abcd\\0%dx', ''), plain == ('z'):rep(4000)");
    STACK("21009 1::2::::3 true");
    return 0;
}

static int references_are_reused(lua_State *L) {
    int references[20];
    lua_newtable(L);
    for (int nth = 0; nth < 20; nth++) {
        lua_pushinteger(L, -nth);
        references[nth] = luaL_ref(L, -2);
    }
    lua_pushnil(L);
    CHECK(luaL_ref(L, 1) == LUA_REFNIL);
    luaL_unref(L, 1, LUA_NOREF);
    luaL_unref(L, -1, references[4]);
    luaL_unref(L, 1, references[9]);
    for (int nth = 9; nth > 0; nth -= 5) {
        lua_pushinteger(L, -nth);
        CHECK(luaL_ref(L, 1) == references[nth]);
    }
    for (int nth = 0; nth < 20; nth++) {
        CHECK(lua_rawgeti(L, 1, references[nth]) == LUA_TNUMBER && lua_tointeger(L, -1) == -nth);
        lua_pop(L, 1);
    }
    STACK("table");
    return 0;
}

static int give_upvalues(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, lua_upvalueindex(2));
    return 2;
}

static int open_library(lua_State *L) {
    CHECK(!luaL_getsubtable(L, LUA_REGISTRYINDEX, "library"));
    CHECK(luaL_getsubtable(L, LUA_REGISTRYINDEX, "library"));
    lua_pushvalue(L, 1);
    lua_pushinteger(L, 2);
    luaL_setfuncs(L, (const luaL_Reg[]){{"get", give_upvalues}, {"later", NULL}, {0}}, 2);
    return 1;
}

static int libraries_open_once(lua_State *L) {
    luaL_requiref(L, "library", open_library, 0);
    luaL_requiref(L, "library", open_library, 1);
    LUA("local a, b = ... local c = library library, package.loaded.library, debug.getregistry().library = nil "
        "return a == b and b == c, a.later, a.get()");
    STACK("true false library 2");
    return 0;
}

static int close_stream(lua_State *L) {
    fclose(((luaL_Stream *)luaL_checkudata(L, 1, LUA_FILEHANDLE))->f);
    lua_pushliteral(L, "closed by C");
    return 1;
}

static int close_from_c(lua_State *L) {
    luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    lua_CFunction close = stream->closef;
    stream->closef = NULL;
    return close(L);
}

static int streams_pass_both_ways(lua_State *L) {
    luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
    *stream = (luaL_Stream){tmpfile(), close_stream};
    luaL_setmetatable(L, LUA_FILEHANDLE);
    fputs("from C", stream->f);
    LUA("local file = ... file:seek 'set' return file:read 'a', file:close(), io.type(file)");
    STACK("from C closed by C closed file");
    lua_pushcfunction(L, close_from_c);
    LUA("local close, file = ..., io.tmpfile() return close(file), io.type(file), select(2, close(io.stderr)), "
        "io.type(io.stderr), close(io.popen 'exit 3')");
    STACK("true closed file cannot close standard file file nil exit 3");
    errno = ENOENT;
    CHECK(luaL_fileresult(L, 0, "name") == 3 && luaL_fileresult(L, 1, NULL) == 1);
    errno = 0;
    CHECK(luaL_execresult(L, 9) == 3 && luaL_execresult(L, 0) == 3);
    STACK("nil name: No such file or directory 2 true nil signal 9 true exit 0");
    return 0;
}

const luaL_Reg auxiliary_tests[] = {TEST(arguments_are_checked), TEST(metatables_are_named), TEST(buffers_grow),
                                    TEST(references_are_reused), TEST(libraries_open_once),
                                    TEST(streams_pass_both_ways), {0}};
