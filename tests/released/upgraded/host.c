/* Each of the changelog's upgrade steps for a C host. */

#include <locale.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

/* Room for the objects, and as much again for bytecode and caches. */
static size_t room = 2 * 512 * 1024;

static void *allocate(void *data, void *block, size_t old_size, size_t size) {
    size_t available = room + (block ? old_size : 0);
    (void)data;
    if (size > available) return NULL;
    room = available - size;
    if (size) return realloc(block, size);
    free(block);
    return NULL;
}

static void hook(lua_State *L, lua_Debug *record) {
    int base = lua_gettop(L);
    lua_pushinteger(L, record->currentline);
    lua_pushliteral(L, "pushed");
    if (record->currentline == 2) printf("%s at line %d\n", lua_tostring(L, -1), (int)lua_tointeger(L, base + 1));
    lua_pop(L, 2);
}

int main(void) {
    /* The system may not have this locale. */
    setlocale(LC_ALL, "pt_BR.ISO-8859-1");
    setlocale(LC_COLLATE, "C");
    setlocale(LC_CTYPE, "C");
    lua_State *L = lua_newstate(allocate, NULL);
    luaL_openlibs(L);
    lua_sethook(L, hook, LUA_MASKLINE, 0);
    int failed = luaL_dostring(L, "local capital, accented = 'B', '\\233'\n print(capital < 'a', accented:find '%a')");
    lua_close(L);
    return failed;
}
