#include <limits.h>

#include "check.h"

static int the_stack_is_rearranged(lua_State *L) {
    for (int value = 1; value <= 5; value++) lua_pushinteger(L, value);
    lua_insert(L, 2);
    lua_remove(L, -2);
    lua_pushvalue(L, 1);
    lua_replace(L, 3);
    lua_copy(L, 2, 1);
    lua_pushnil(L);
    lua_pushboolean(L, 7);
    CHECK(lua_checkstack(L, 7994) && !lua_checkstack(L, 7995));
    STACK("5 5 1 4 nil true");
    return 0;
}

static int every_number_is_a_double(lua_State *L) {
    int succeeded;
    lua_pushinteger(L, (1L << 53) + 1);
    lua_pushinteger(L, LONG_MAX);
    lua_pushnumber(L, 3);
    LUA("local a, b, c = ... return a - 2^53, b + b, c, -2.75, ' 0x10 ', 1e300, {}, 2^60");
    CHECK(lua_tointeger(L, 4) == -2 && luaL_checkinteger(L, 4) == -2 && lua_tointeger(L, 5) == 16);
    CHECK(lua_tointegerx(L, 4, &succeeded) == -2 && succeeded && lua_tointeger(L, 8) == 1L << 60);
    CHECK(lua_tonumberx(L, 7, &succeeded) == 0 && !succeeded && lua_tonumber(L, 5) == 16 && lua_isnumber(L, 5));
    CHECK(lua_objlen(L, 4) == 5 && lua_type(L, 4) == LUA_TSTRING && *lua_version(L) == 501);
    STACK("0 1.844674407371e+19 3 -2.75  0x10  1e+300 table 1.1529215046068e+18");
    return 0;
}

static int raw_keys_are_ints(lua_State *L) {
    /* A caller need not clear the rest of an int's register. */
    void (*volatile set)(lua_State *, int, long) = (void (*)(lua_State *, int, long))(void (*)(void))lua_rawseti;
    void (*volatile get)(lua_State *, int, long) = (void (*)(lua_State *, int, long))(void (*)(void))lua_rawgeti;
    lua_newtable(L);
    lua_pushliteral(L, "one");
    set(L, 1, 0x700000001);
    lua_pushliteral(L, "minus one");
    lua_rawseti(L, 1, -1);
    get(L, 1, 0xffffffff);
    lua_pushnumber(L, 1);
    lua_rawget(L, 1);
    LUA("local t = ... return t[-1], select(2, ...)");
    STACK("minus one minus one one");
    return 0;
}

static int tables_and_operators_respect_metamethods(lua_State *L) {
    LUA("local class = {__index = function(_, key) return key .. '?' end, __eq = function() return 1 end,\n"
        "  __lt = function() return true end, __len = function() return 9 end, __concat = function() return 'c' end}\n"
        "return setmetatable({4}, class), setmetatable({}, class)");
    CHECK(lua_equal(L, 1, 2) && !lua_rawequal(L, 1, 2) && lua_lessthan(L, 1, 2) && lua_objlen(L, 1) == 1);
    CHECK(!lua_equal(L, 8, 9) && lua_getmetatable(L, 1));
    lua_pushliteral(L, "k");
    lua_pushinteger(L, 1);
    lua_settable(L, 2);
    lua_pushliteral(L, "k");
    lua_pushinteger(L, 2);
    lua_rawset(L, 2);
    lua_pushnil(L);
    CHECK(lua_next(L, 2));
    lua_pushliteral(L, "x");
    lua_gettable(L, 2);
    lua_pushvalue(L, 1);
    lua_pushinteger(L, 5);
    lua_concat(L, 2);
    STACK("table table table k 2 x? c");
    return 0;
}

static int types_are_told_apart(lua_State *L) {
    lua_pushlightuserdata(L, L);
    void *block = lua_newuserdata(L, 24);
    lua_pushcfunction(L, types_are_told_apart);
    lua_pushcfunction(L, types_are_told_apart);
    LUA("return require('ffi').new('int[1]', 42), ...");
    CHECK(lua_type(L, 1) == 10 && *(const int *)lua_topointer(L, 1) == 42 && !lua_touserdata(L, 1));
    CHECK(lua_isuserdata(L, 2) && lua_touserdata(L, 3) == block && lua_objlen(L, 3) == 24);
    CHECK(lua_iscfunction(L, 4) && lua_tocfunction(L, 4) == types_are_told_apart && !lua_rawequal(L, 4, 5));
    STACK("cdata userdata userdata function function");
    return 0;
}

static int c_data_is_found_wherever_it_lies(lua_State *L) {
    LUA("local ffi, list, record = require 'ffi'\n"
        "for _ = 1, 3000 do\n"
        "  list, record = ffi.new('int[?]', 3, 42), ffi.new('int __attribute__((aligned(64)))[1]', 43)\n"
        "end\n"
        "return list, record");
    CHECK(((const int *)lua_topointer(L, 1))[2] == 42 && *(const int *)lua_topointer(L, 2) == 43);
    return 0;
}

static int equal_long_strings_have_one_address(lua_State *L) {
    LUA("local kept = { [('ab'):rep(40)] = true }\n"
        "kept[('abab'):rep(20)] = true\n"
        "return kept, ('abab'):rep(20)");
    const char *text = lua_tostring(L, 2);
    lua_settop(L, 1);
    lua_gc(L, LUA_GCCOLLECT, 0);
    lua_pushnil(L);
    CHECK(lua_next(L, 1) && lua_tostring(L, 2) == text && strlen(text) == 80);
    return 0;
}

static void push_formatted(lua_State *L, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
}

static int formats_have_flags(lua_State *L) {
    lua_pushfstring(L, "%s|%5d|%-3u|%04x|%c|%%|%f|%.2f|%s", "a", -1, 7, 255, 'z', 2.0, 0.125, (char *)NULL);
    push_formatted(L, "%p %p %p %z lost", (void *)0, (void *)16, (void *)0x123456789);
    STACK("a|   -1|7  |00ff|z|%|2|0.125|(null) NULL 0x00000010 0x0123456789 ?");
    return 0;
}

const luaL_Reg value_tests[] = {TEST(the_stack_is_rearranged), TEST(every_number_is_a_double), TEST(raw_keys_are_ints),
                                TEST(tables_and_operators_respect_metamethods), TEST(types_are_told_apart),
                                TEST(c_data_is_found_wherever_it_lies), TEST(equal_long_strings_have_one_address),
                                TEST(formats_have_flags), {0}};
