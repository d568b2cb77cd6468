#include <errno.h>

#include "check.h"

/* check(kind, argument) */
static int check(lua_State *L) {
    static const char *const kinds[] = {"any", "table", "number", "string", "thing", "last", "stack", "optional",
                                        "custom", "typed", "where", NULL};
    switch (luaL_checkoption(L, 1, "optional", kinds)) {
    case 0: luaL_checkany(L, 2); break;
    case 1: luaL_checktype(L, 2, LUA_TTABLE); break;
    case 2: lua_pushnumber(L, luaL_checknumber(L, 2)); break;
    case 3: lua_pushstring(L, luaL_checkstring(L, 2)); break;
    case 4: luaL_checkudata(L, 2, "thing"); break;
    case 5: luaL_checkinteger(L, -1); break;
    case 6: luaL_checkstack(L, 9000, "why"); break;
    case 7: lua_pushfstring(L, "%d %f %s", luaL_optint(L, 2, 1), luaL_optnumber(L, 3, 2), luaL_optstring(L, 4, "c")); break;
    case 8: return luaL_argerror(L, 1, "custom");
    case 9: return luaL_typerror(L, 2, "widget");
    default: luaL_where(L, 1);
    }
    return 1;
}

static int arguments_are_checked(lua_State *L) {
    const char *cases[][2] = {{"f('any')", "case:1: bad argument #2 to 'f' (value expected)"},
                              {"f('table', io.stdout)", "case:1: bad argument #2 to 'f' (table expected, got userdata)"},
                              {"f('number', '0x2')", "2"},
                              {"f('string')", "case:1: bad argument #2 to 'f' (string expected, got no value)"},
                              {"f('thing', io.stdout)", "case:1: bad argument #2 to 'f' (thing expected, got userdata)"},
                              {"f('last', 1, {})", "case:1: bad argument #4 to 'f' (number expected, got table)"},
                              {"f('stack')", "case:1: stack overflow (why)"},
                              {"f({}, 5.5)", "5 2 c"},
                              {"f('other')", "case:1: bad argument #1 to 'f' (invalid option 'other')"},
                              {"f('custom')", "case:1: bad argument #1 to 'f' (custom)"},
                              {"f('typed', true)", "case:1: bad argument #2 to 'f' (widget expected, got boolean)"},
                              {"f('where')", "case:1: "}};
    for (size_t nth = 0; nth < sizeof cases / sizeof *cases; nth++) {
        lua_pushcfunction(L, check);
        lua_pushstring(L, cases[nth][0]);
        LUA("local f, call = ... return select(2, pcall(loadstring('local f = ... return (' .. call .. ')', '=case'), f))");
        STACK(cases[nth][1]);
    }
    return 0;
}

static int metatables_have_no_name(lua_State *L) {
    CHECK(luaL_newmetatable(L, "thing"));
    LUA("local class = ... assert(not next(class)) function class.show(x) return type(x) end");
    void *thing = lua_newuserdata(L, 1);
    luaL_setmetatable(L, "thing");
    CHECK(luaL_testudata(L, 1, "thing") == thing && luaL_getmetafield(L, 1, "show") == 1 && luaL_callmeta(L, 1, "show"));
    lua_pushnil(L);
    lua_setmetatable(L, 1);
    CHECK(!luaL_getmetafield(L, 1, "show"));
    STACK("userdata function userdata");
    return 0;
}

static int buffers_take_a_slot_only_when_full(lua_State *L) {
    luaL_Buffer buffer;
    static char large[20000];
    luaL_buffinit(L, &buffer);
    CHECK(lua_gettop(L) == 0);
    for (int nth = 0; nth < 5000; nth++) {
        luaL_addchar(&buffer, 'a');
        luaL_addlstring(&buffer, "b\0", 2);
        lua_pushinteger(L, nth % 10);
        luaL_addvalue(&buffer);
        if (nth % 2500 == 0) lua_gc(L, LUA_GCCOLLECT, 0);
    }
    luaL_addlstring(&buffer, memset(large, 'x', sizeof large), sizeof large);
    *luaL_prepbuffer(&buffer) = 'y';
    luaL_addsize(&buffer, 1);
    lua_pushlstring(L, large, sizeof large);
    luaL_addvalue(&buffer);
    luaL_pushresult(&buffer);
    CHECK(!strcmp(luaL_gsub(L, "aaab", "aa", ""), "ab") && lua_gettop(L) == 2);
    LUA("local text = ... return #text, (text:gsub('ab%z%d', ''):gsub('x+', 'x'))");
    STACK("60001 xyx");
    return 0;
}

static int references_start_at_one(lua_State *L) {
    lua_newtable(L);
    for (int expected = 1; expected <= 5; expected++) {
        lua_pushboolean(L, 1);
        CHECK(luaL_ref(L, 1) == expected);
    }
    luaL_unref(L, 1, 2);
    luaL_unref(L, -1, 4);
    for (int nth = 0; nth < 3; nth++) {
        lua_pushboolean(L, 1);
        lua_pushinteger(L, luaL_ref(L, 1));
    }
    STACK("table 4 2 6");
    return 0;
}

static int give_upvalue(lua_State *L) {
    lua_pushvalue(L, lua_upvalueindex(1));
    return 1;
}

static int push_conflict(lua_State *L) {
    luaL_pushmodule(L, "outer.inner.get.more", 0);
    return 1;
}

static int modules_are_globals(lua_State *L) {
    static const luaL_Reg functions[] = {{"get", give_upvalue}, {0}};
    lua_pushinteger(L, 7);
    luaL_openlib(L, "outer.inner", functions, 1);
    CHECK(!strcmp(luaL_findtable(L, LUA_GLOBALSINDEX, "outer.inner.get.more", 0), "get.more") && lua_gettop(L) == 1);
    CHECK(!luaL_findtable(L, 1, "a.b", 0));
    lua_pushinteger(L, 8);
    luaL_setfuncs(L, functions, 1);
    CHECK(lua_cpcall(L, push_conflict, NULL) == LUA_ERRRUN);
    LUA("local module, _, message = ... local found = outer.inner\n"
        "assert(package.loaded['outer.inner'] == module)\n"
        "outer, package.loaded['outer.inner'] = nil\n"
        "return found.get(), module.a.b.get(), message");
    STACK("7 8 name conflict for module 'outer.inner.get.more'");
    return 0;
}

static int files_and_results(lua_State *L) {
    LUA("local closed = io.tmpfile() closed:close() return io.stdout, closed");
    CHECK(*(FILE **)luaL_checkudata(L, 1, LUA_FILEHANDLE) == stdout && !*(FILE **)lua_touserdata(L, 2));
    errno = ENOENT;
    CHECK(luaL_fileresult(L, 0, "name") == 3 && luaL_execresult(L, 9) == 3);
    STACK("userdata userdata nil name: No such file or directory 2 nil signal 9");
    luaL_traceback(L, lua_newthread(L), "why", 0);
    STACK("thread why\nstack traceback:");
    return 0;
}

const luaL_Reg auxiliary_tests[] = {TEST(arguments_are_checked), TEST(metatables_have_no_name),
                                    TEST(buffers_take_a_slot_only_when_full), TEST(references_start_at_one),
                                    TEST(modules_are_globals), TEST(files_and_results), {0}};
