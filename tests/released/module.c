/* A module that leans on what the headers compile into a binary: layouts, pseudo-indices, constants and macros. */

#include "gibbous.h"
#include "lauxlib.h"
#include "lualib.h"

/* It outgrows the part of a buffer that is on the C stack. */
static int alphabets(lua_State *L) {
    lua_Integer length = luaL_checkinteger(L, 1);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    for (lua_Integer index = 0; index <= length; index++) luaL_addchar(&buffer, (char)('a' + index % 26));
    luaL_buffsub(&buffer, 1);
    luaL_pushresult(&buffer);
    return 1;
}

static int count(lua_State *L) {
    lua_pushinteger(L, lua_tointeger(L, lua_upvalueindex(1)) + 1);
    lua_copy(L, -1, lua_upvalueindex(1));
    return 1;
}

static int registry(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    return 3;
}

static int caller(lua_State *L) {
    lua_Debug record;
    if (!lua_getstack(L, 1, &record) || !lua_getinfo(L, "nSlut", &record)) return 0;
    lua_pushfstring(L, "%s %s %s:%d %d-%d, %d upvalue, %d parameters, vararg %d, tail call %d", record.what, record.name,
                    record.short_src, record.currentline, record.linedefined, record.lastlinedefined, record.nups,
                    record.nparams, record.isvararg, record.istailcall);
    return 1;
}

static int write_to(lua_State *L) {
    const luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
    return luaL_fileresult(L, fputs(luaL_checkstring(L, 2), stream->f) >= 0, NULL);
}

static int resumed(lua_State *L, int status, lua_KContext context) {
    lua_pushboolean(L, status == LUA_YIELD && context == 7);
    return lua_gettop(L);
}

static int suspend(lua_State *L) {
    return lua_yieldk(L, lua_gettop(L), 7, resumed);
}

static int operate(lua_State *L) {
    lua_pushboolean(L, lua_compare(L, 1, 2, LUA_OPLE));
    lua_insert(L, 1);
    lua_arith(L, LUA_OPIDIV);
    lua_arith(L, LUA_OPBNOT);
    return 2;
}

/* Gives a flag for each thing that it checks of a state of its own. */
static int host(lua_State *L) {
    lua_State *other = gibbous_newstate(NULL, NULL, "--jit=eager", NULL, 0);
    luaL_openlibs(other);
    *(lua_State **)lua_getextraspace(other) = L;
    lua_pushboolean(L, *(lua_State **)lua_getextraspace(lua_newthread(other)) == L);
    lua_pushboolean(L, lua_gc(other, LUA_GCGEN, 0, 0) == LUA_GCINC && lua_gc(other, LUA_GCISRUNNING));
    lua_pushboolean(L, luaL_loadstring(other, "?") == LUA_ERRSYNTAX);
    gibbous_setmemorylimit(other, 1 << 20);
    luaL_loadstring(other, "return ('x'):rep(1 << 21)");
    lua_pushboolean(L, lua_pcall(other, 0, 0, 0) == LUA_ERRMEM);
    gibbous_interrupt(other);
    lua_pushboolean(L, luaL_dostring(other, "while true do end") && gibbous_stopped(other) == GIBBOUS_INTERRUPTED);
    lua_close(other);
    return 5;
}

int luaopen_module(lua_State *L) {
    static const luaL_Reg functions[] = {{"alphabets", alphabets}, {"registry", registry}, {"caller", caller},
                                         {"write_to", write_to},   {"suspend", suspend},   {"operate", operate},
                                         {"host", host},           {NULL, NULL}};
    luaL_newlib(L, functions);
    lua_pushinteger(L, 0);
    lua_pushcclosure(L, count, 1);
    lua_setfield(L, -2, "count");
    return 1;
}
