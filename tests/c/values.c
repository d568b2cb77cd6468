#include "check.h"

static void push_range(lua_State *L, int count) {
    for (int value = 1; value <= count; value++) lua_pushinteger(L, value);
}

static int stack_is_rearranged(lua_State *L) {
    const struct { int index, count; const char *result; } rotations[] = {
        {2, 1, "1 5 2 3 4"}, {2, -1, "1 3 4 5 2"}, {1, 2, "4 5 1 2 3"}, {-4, -3, "1 5 2 3 4"},
        {3, 0, "1 2 3 4 5"}, {-1, 1, "1 2 3 4 5"}, {1, 5, "1 2 3 4 5"}};
    for (int nth = 0; nth < 7; nth++) {
        push_range(L, 5);
        lua_rotate(L, rotations[nth].index, rotations[nth].count);
        STACK(rotations[nth].result);
    }
    push_range(L, 4);
    CHECK(lua_absindex(L, -1) == 4 && lua_absindex(L, LUA_REGISTRYINDEX) == LUA_REGISTRYINDEX);
    lua_pushvalue(L, 2);
    lua_copy(L, 4, 1);
    lua_replace(L, 3);
    lua_settop(L, 6);
    STACK("4 2 2 4 nil nil");
    return 0;
}

static int reserved_room_survives_collection(lua_State *L) {
    CHECK(!lua_checkstack(L, 1000000) && lua_checkstack(L, 50000));
    lua_gc(L, LUA_GCCOLLECT);
    push_range(L, 50000);
    CHECK(lua_gettop(L) == 50000 && lua_tointeger(L, 1) == 1 && lua_tointeger(L, -1) == 50000);
    return 0;
}

static int deep_indices_are_not_pseudo_indices(lua_State *L) {
    CHECK(lua_checkstack(L, 20000));
    push_range(L, 20000);
    lua_copy(L, -1, -10000);
    CHECK(lua_tointeger(L, -10002) == 9999 && lua_absindex(L, -10000) == 10001 && lua_tointeger(L, 10001) == 20000);
    return 0;
}

static int types_are_told_apart(lua_State *L) {
    int marker;
    lua_pushnil(L);
    lua_pushboolean(L, 7);
    lua_pushlightuserdata(L, &marker);
    lua_pushnumber(L, 2.0);
    lua_pushliteral(L, "0x10");
    lua_newtable(L);
    lua_pushcfunction(L, types_are_told_apart);
    void *block = lua_newuserdatauv(L, 24, 0);
    CHECK(lua_pushthread(L) == 1);
    for (int index = 1; index <= 9; index++) {
        CHECK(lua_type(L, index) == index - 1);
        CHECK(lua_isnumber(L, index) == (index == 4 || index == 5) && lua_isstring(L, index) == lua_isnumber(L, index));
        CHECK(lua_isuserdata(L, index) == (index == 3 || index == 8) && lua_iscfunction(L, index) == (index == 7));
        CHECK(lua_toboolean(L, index) == (index > 1) && !lua_isinteger(L, index));
    }
    CHECK(lua_isnone(L, 10) && lua_isnone(L, lua_upvalueindex(1)) && !strcmp(luaL_typename(L, 10), "no value"));
    CHECK(lua_touserdata(L, 3) == &marker && lua_touserdata(L, 8) == block && !lua_touserdata(L, 6));
    CHECK(lua_topointer(L, 8) == block && lua_topointer(L, 9) == L && !lua_topointer(L, 4));
    CHECK(lua_tothread(L, 9) == L && !lua_tothread(L, 1));
    CHECK(lua_tocfunction(L, 7) == types_are_told_apart && !lua_tocfunction(L, 6));
    CHECK(lua_rawlen(L, 8) == 24 && lua_rawlen(L, 5) == 4 && lua_rawlen(L, 4) == 0);
    CHECK(lua_version(L) == LUA_VERSION_NUM && lua_version(NULL) == LUA_VERSION_NUM && strstr(lua_ident, LUA_VERSION));
    return 0;
}

static int numbers_and_strings_convert(lua_State *L) {
    int succeeded;
    size_t length;
    LUA("return 2.0, 2.5, ' 0x10 ', 'x', 'a\\0b', {}");
    CHECK(lua_tointegerx(L, 1, &succeeded) == 2 && succeeded);
    CHECK(lua_tointegerx(L, 2, &succeeded) == 0 && !succeeded);
    CHECK(lua_tonumberx(L, 3, &succeeded) == 16 && succeeded);
    CHECK(lua_tonumberx(L, 4, &succeeded) == 0 && !succeeded);
    CHECK(!strcmp(lua_tolstring(L, 1, &length), "2.0") && length == 3 && lua_type(L, 1) == LUA_TSTRING);
    CHECK(!memcmp(lua_tolstring(L, 5, &length), "a\0b", 4) && length == 3);
    CHECK(!lua_tolstring(L, 6, &length) && length == 0);
    lua_settop(L, 0);
    CHECK(lua_stringtonumber(L, "1e2") == 4 && lua_stringtonumber(L, "1e") == 0 && !lua_pushstring(L, NULL));
    CHECK(!strcmp(lua_pushlstring(L, "abc", 2), "ab") && !strcmp(lua_pushlstring(L, NULL, 0), ""));
    STACK("100.0 nil ab ");
    return 0;
}

static int appended_strings_stay_terminated(lua_State *L) {
    const char *texts[12];
    LUA("local all, text = {}, ('x'):rep(300) for i = 1, 12 do text = text .. 'y' all[i] = text end "
        "return table.unpack(all)");
    for (int nth = 0; nth < 12; nth++) texts[nth] = lua_tostring(L, nth + 1);
    lua_pushvalue(L, -1);
    lua_pushliteral(L, "z");
    lua_concat(L, 2);
    lua_gc(L, LUA_GCCOLLECT);
    for (int nth = 0; nth < 12; nth++) CHECK(strlen(texts[nth]) == 301u + nth && texts[nth] == lua_tostring(L, nth + 1));
    return 0;
}

static void push_formatted(lua_State *L, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
}

static int push_bad_format(lua_State *L) {
    lua_pushfstring(L, "%z");
    return 1;
}

static int formats_take_many_arguments(lua_State *L) {
    lua_pushfstring(L, "%s|%d|%I|%c|%U|%%|%s|%d|%p", "a", -1, LUA_MININTEGER, 'z', 0x20acL, (char *)NULL, 8, (void *)16);
    STACK("a|-1|-9223372036854775808|z|\xe2\x82\xac|%|(null)|8|0x10");
    lua_pushfstring(L, "%f%f%f%f%f%f%f%f %d %f %f", 1., 2., 3., 4., 5., 6., 7., 8., 0, 9.5, 1e100);
    push_formatted(L, "%d%d%d%d%d%d %f %U", 1, 2, 3, 4, 5, 6, 0.25, 0x7fffffffL);
    STACK("1.02.03.04.05.06.07.08.0 0 9.5 1e+100 123456 0.25 \xfd\xbf\xbf\xbf\xbf\xbf");
    lua_pushcfunction(L, push_bad_format);
    LUA("return pcall(...)");
    STACK(BY_VERSION("false invalid option '%z' to 'lua_pushfstring'", "true %z"));
    return 0;
}

static int operators_follow_lua(lua_State *L) {
    for (int operation = LUA_OPADD; operation <= LUA_OPBNOT; operation++) {
        if (operation < LUA_OPUNM) lua_pushinteger(L, 7);
        lua_pushinteger(L, 2);
        lua_arith(L, operation);
    }
    STACK("9 5 14 1 49.0 3.5 3 2 7 5 28 1 -2 -3");
    LUA("local class = {} for _, name in ipairs{'add', 'concat', 'len', 'eq', 'lt'} do "
        "class['__' .. name] = function() return name end end "
        "return setmetatable({}, class), setmetatable({}, class), 1, 1.0");
    CHECK(lua_compare(L, 1, 2, LUA_OPEQ) && !lua_rawequal(L, 1, 2) && lua_compare(L, 1, 2, LUA_OPLT));
    CHECK(lua_rawequal(L, 3, 4) && lua_compare(L, 3, 4, LUA_OPLE) && !lua_compare(L, 3, 4, LUA_OPLT));
    CHECK(!lua_rawequal(L, 9, 10) && !lua_compare(L, 9, 10, LUA_OPEQ));
    lua_len(L, 1);
    lua_pushvalue(L, 1);
    lua_pushliteral(L, "a");
    lua_pushinteger(L, 5);
    lua_concat(L, 5);
    lua_pushvalue(L, 2);
    lua_pushinteger(L, 1);
    lua_arith(L, LUA_OPADD);
    lua_concat(L, 1);
    lua_concat(L, 0);
    STACK("table table 1 1.0lenconcat add ");
    return 0;
}

static int count_up(lua_State *L) {
    lua_pushfstring(L, "%d", (int)lua_tointeger(L, lua_upvalueindex(1)) + 1);
    lua_copy(L, -1, lua_upvalueindex(1));
    CHECK(lua_isnone(L, lua_upvalueindex(2)));
    return 1;
}

static int closures_keep_their_upvalues(lua_State *L) {
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, count_up, 1);
    LUA("local next = ... for i = 1, 2000 do next() if i % 500 == 0 then collectgarbage() end end return next()");
    STACK("2001");
    return 0;
}

static int call_directly(lua_State *L) {
    lua_CFunction function = lua_tocfunction(L, 1);
    lua_remove(L, 1);
    return function(L);
}

static int library_functions_are_c_functions(lua_State *L) {
    lua_getglobal(L, "print");
    lua_pushcfunction(L, lua_tocfunction(L, 1));
    CHECK(lua_iscfunction(L, 1) && lua_rawequal(L, 1, 2));
    lua_settop(L, 0);
    lua_pushcfunction(L, call_directly);
    LUA("local call = ... return call(string.rep, 'ab', 2), coroutine.wrap(call)(coroutine.yield, 5), "
        "call(pcall, error, 'caught')");
    STACK("abab 5 false caught");
    return 0;
}

const luaL_Reg value_tests[] = {
    TEST(deep_indices_are_not_pseudo_indices),
    TEST(stack_is_rearranged), TEST(reserved_room_survives_collection), TEST(types_are_told_apart),
    TEST(numbers_and_strings_convert), TEST(appended_strings_stay_terminated), TEST(formats_take_many_arguments),
    TEST(operators_follow_lua), TEST(closures_keep_their_upvalues), TEST(library_functions_are_c_functions), {0}};
