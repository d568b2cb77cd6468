#include <math.h>

#include "check.h"

static int accesses_respect_metamethods(lua_State *L) {
    LUA("local log = {} return setmetatable({10, own = 1}, {__index = function(_, key) return key .. '?' end, "
        "__newindex = function(_, key, value) log[#log + 1] = key .. '=' .. value end}), log");
    for (int round = 0; round < 2; round++) {
        lua_pushinteger(L, 2);
        lua_setfield(L, 1, "own");
        lua_pushinteger(L, 3);
        lua_setfield(L, 1, "new");
    }
    lua_pushinteger(L, 4);
    lua_seti(L, 1, 2);
    lua_pushliteral(L, "key");
    lua_pushinteger(L, 5);
    lua_settable(L, 1);
    CHECK(lua_getfield(L, 1, "own") == LUA_TNUMBER && lua_getfield(L, 1, "new") == LUA_TSTRING);
    CHECK(lua_geti(L, 1, 1) == LUA_TNUMBER && lua_geti(L, 1, 2) == LUA_TSTRING && lua_rawgeti(L, 1, 2) == LUA_TNIL);
    lua_pushliteral(L, "key");
    CHECK(lua_gettable(L, 1) == LUA_TSTRING);
    lua_pushliteral(L, "key");
    CHECK(lua_rawget(L, 1) == LUA_TNIL);
    LUA("local _, log = ... return table.concat(log, ','), select(3, ...)");
    STACK("new=3,new=3,2=4,key=5 2 new? 10 2? nil key? nil");
    return 0;
}

static int raw_stores_are_traversed(lua_State *L) {
    lua_Integer sum = 0;
    lua_createtable(L, 2, 1);
    for (int key = 1; key <= 100; key++) {
        lua_pushinteger(L, key);
        lua_rawseti(L, 1, key);
    }
    lua_pushinteger(L, 1000);
    lua_rawsetp(L, 1, &sum);
    lua_pushnumber(L, 101.0);
    lua_pushinteger(L, 10000);
    lua_rawset(L, 1);
    CHECK(lua_rawlen(L, 1) == 101 && lua_rawgetp(L, 1, &sum) == LUA_TNUMBER);
    for (lua_pushnil(L); lua_next(L, 1); lua_pop(L, 1)) {
        sum += lua_tointeger(L, -1);
        lua_pushvalue(L, -2);
        lua_pushnil(L);
        lua_rawset(L, 1);
        lua_gc(L, LUA_GCSTEP, 0);
    }
    CHECK(sum == 16050 && lua_rawlen(L, 1) == 0);
    STACK("table 1000");
    return 0;
}

static int names_may_share_an_address(lua_State *L) {
    char name[64];
    lua_newtable(L);
    for (int length = 0; length < 60; length++) {
        memset(name, 'k', length);
        name[length] = 0;
        lua_pushinteger(L, length);
        lua_setfield(L, 1, name);
    }
    for (int length = 59; length >= 0; length--) {
        name[length] = 0;
        CHECK(lua_getfield(L, 1, name) == LUA_TNUMBER && lua_tointeger(L, -1) == length);
        lua_pop(L, 1);
    }
    return 0;
}

static int misuse_table(lua_State *L) {
    lua_Integer kind = lua_tointeger(L, 1);
    lua_newtable(L);
    if (kind == 1) lua_getfield(L, 1, "x");
    lua_pushnumber(L, kind == 2 ? NAN : 0.5);
    if (kind == 3) lua_next(L, 2);
    lua_pushinteger(L, 1);
    lua_rawset(L, 2);
    return 0;
}

static int bad_accesses_are_errors(lua_State *L) {
    lua_pushcfunction(L, misuse_table);
    LUA("local f = ... local function try(n) return select(2, pcall(f, n)) end return try(1), try(2), try(3)");
    STACK("attempt to index a number value table index is NaN invalid key to 'next'");
    return 0;
}

static int userdata_hold_values(lua_State *L) {
    CHECK((size_t)lua_newuserdatauv(L, 3, 2) % 8 == 0 && !lua_getmetatable(L, 1));
    lua_gc(L, LUA_GCCOLLECT);
    lua_pushfstring(L, "kept %d", 2);
    CHECK(lua_setiuservalue(L, 1, 2));
    lua_pushinteger(L, 3);
    CHECK(!lua_setiuservalue(L, 1, 3));
    lua_newtable(L);
    lua_setmetatable(L, 1);
    lua_gc(L, LUA_GCSTEP, 0);
    CHECK(lua_getiuservalue(L, 1, 1) == LUA_TNIL && lua_getiuservalue(L, 1, 2) == LUA_TSTRING);
    CHECK(lua_getiuservalue(L, 1, 3) == LUA_TNONE && lua_getiuservalue(L, 1, 0) == LUA_TNONE && lua_getmetatable(L, 1));
    STACK("userdata nil kept 2 nil nil table");
    return 0;
}

/* write(how, table, name, value) */
static int write(lua_State *L) {
    switch (lua_tointeger(L, 1)) {
    case 1: lua_setfield(L, 2, lua_tostring(L, 3)); break;
    case 2: lua_settable(L, 2); break;
    case 3: lua_rawset(L, 2); break;
    case 4: lua_setglobal(L, lua_tostring(L, 3)); break;
    case 5: lua_setupvalue(L, 2, 1); break;
    default: lua_setmetatable(L, 2);
    }
    return 0;
}

static int new_object(lua_State *L) {
    lua_newuserdatauv(L, 0, 0);
    return 1;
}

static int hot_code_sees_writes_from_c(lua_State *L) {
    lua_pushcfunction(L, write);
    lua_pushcfunction(L, new_object);
    LUA("local write, new = ... "
        "local function one() return 1 end local function two() return 2 end "
        "local function total(source, ...) "
        "  return load('local write, target, how, name, value, object = ... local sum = 0 for i = 1, 3000 do "
        "    if i == 2001 then write(how, target, name, value) end sum = sum + ' .. source .. ' end return sum')"
        "    (write, ...) end "
        "local function instance(class) local object = new() write(6, object, nil, {__index = class}) return object end "
        "local sums = {} "
        "for how = 1, 3 do "
        "  local class = {method = one} "
        "  sums[how] = total('object:method()', class, how, 'method', two, instance(class)) end "
        "watched = one sums[4] = total('watched()', _G, 4, 'watched', two) watched = nil "
        "local captured = 1 sums[5] = total('target()', function() return captured end, 5, nil, 2) "
        "sums[6] = total('target:method()', instance{method = one}, 6, nil, {__index = {method = two}}) "
        "return table.unpack(sums)");
    STACK("4000 4000 4000 4000 4000 4000");
    return 0;
}

const luaL_Reg table_tests[] = {
    TEST(accesses_respect_metamethods), TEST(raw_stores_are_traversed), TEST(names_may_share_an_address),
    TEST(bad_accesses_are_errors), TEST(userdata_hold_values), TEST(hot_code_sees_writes_from_c), {0}};
