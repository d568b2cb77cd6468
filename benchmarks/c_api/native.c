/* The C side of the benchmarks in this folder. */

#include "lauxlib.h"

/* The nearest that LuaJIT has. */
#if LUA_VERSION_NUM == 501
#define lua_newuserdatauv(L, size, values) lua_newuserdata(L, size)
#define luaL_len lua_objlen
#define lua_geti lua_rawgeti
#define lua_seti lua_rawseti
#endif

static int add(lua_State *L) {
    lua_pushinteger(L, luaL_checkinteger(L, 1) + luaL_checkinteger(L, 2));
    return 1;
}

static int scale(lua_State *L) {
    lua_pushnumber(L, luaL_checknumber(L, 1) * lua_tonumber(L, lua_upvalueindex(1)));
    return 1;
}

static int first_byte(lua_State *L) {
    size_t length;
    const char *text = luaL_checklstring(L, 1, &length);
    lua_pushinteger(L, (unsigned char)text[0]);
    lua_pushinteger(L, (lua_Integer)length);
    return 2;
}

static int new_counter(lua_State *L) {
    *(lua_Integer *)lua_newuserdatauv(L, sizeof(lua_Integer), 0) = 0;
    luaL_setmetatable(L, "counter");
    return 1;
}

static int advance(lua_State *L) {
    lua_Integer *counter = luaL_checkudata(L, 1, "counter");
    lua_pushinteger(L, *counter += luaL_optinteger(L, 2, 1));
    return 1;
}

/* fold(f, count, is_protected) */
static int fold(lua_State *L) {
    lua_Integer total = 0, count = luaL_checkinteger(L, 2);
    int is_protected = lua_toboolean(L, 3);
    for (lua_Integer nth = 1; nth <= count; nth++) {
        lua_pushvalue(L, 1);
        lua_pushinteger(L, total);
        lua_pushinteger(L, nth);
        if (!is_protected) {
            lua_call(L, 2, 1);
        } else if (lua_pcall(L, 2, 1, 0) != LUA_OK) {
            return lua_error(L);
        }
        total = lua_tointeger(L, -1);
        lua_pop(L, 1);
    }
    lua_pushinteger(L, total);
    return 1;
}

static int move(lua_State *L) {
    static const char *const names[][2] = {{"x", "speed_x"}, {"y", "speed_y"}, {"height", "speed_up"}};
    for (lua_Integer steps = luaL_checkinteger(L, 2); steps > 0; steps--) {
        for (int axis = 0; axis < 3; axis++) {
            lua_getfield(L, 1, names[axis][0]);
            lua_getfield(L, 1, names[axis][1]);
            lua_pushinteger(L, lua_tointeger(L, -2) + lua_tointeger(L, -1));
            lua_setfield(L, 1, names[axis][0]);
            lua_pop(L, 2);
        }
    }
    return 0;
}

static int reverse(lua_State *L) {
    for (lua_Integer low = 1, high = luaL_len(L, 1); low < high; low++, high--) {
        lua_rawgeti(L, 1, low);
        lua_geti(L, 1, high);
        lua_rawseti(L, 1, low);
        lua_seti(L, 1, high);
    }
    return 0;
}

static int copy(lua_State *L) {
    lua_newtable(L);
    for (lua_pushnil(L); lua_next(L, 1);) {
        lua_pushvalue(L, -2);
        lua_insert(L, -2);
        lua_rawset(L, 2);
    }
    return 1;
}

static int records(lua_State *L) {
    lua_Integer count = luaL_checkinteger(L, 1);
    lua_newtable(L);
    for (lua_Integer nth = 1; nth <= count; nth++) {
        lua_newtable(L);
        lua_pushinteger(L, nth);
        lua_setfield(L, -2, "id");
        lua_pushstring(L, nth % 2 ? "odd" : "even");
        lua_setfield(L, -2, "parity");
        lua_rawseti(L, -2, nth);
    }
    return 1;
}

int luaopen_native(lua_State *L) {
    static const luaL_Reg functions[] = {{"add", add},   {"first_byte", first_byte}, {"new_counter", new_counter},
                                         {"fold", fold}, {"move", move},             {"reverse", reverse},
                                         {"copy", copy}, {"records", records},       {NULL, NULL}};
    luaL_newmetatable(L, "counter");
    lua_newtable(L);
    lua_pushcfunction(L, advance);
    lua_setfield(L, -2, "advance");
    lua_setfield(L, -2, "__index");
    luaL_newlib(L, functions);
    lua_pushnumber(L, 0.5);
    lua_pushcclosure(L, scale, 1);
    lua_setfield(L, -2, "halve");
    return 1;
}
