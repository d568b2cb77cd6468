/* A host of LuaJIT's interface that stops runaway loops with the time limit of `gibbous.h`. */

#include <stdio.h>

#include "gibbous.h"
#include "lauxlib.h"
#include "lualib.h"

int main(void) {
    static const char *const loops[] = {
        "while true do end",
        "local n = 0 while true do pcall(function() while true do n = n + 1 end end) end",
        "local ffi = require 'ffi' ffi.cdef 'int abs(int);' while true do ffi.C.abs(-1) end",
        "coroutine.wrap(function() repeat until false end)()",
    };
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    for (size_t nth = 0; nth < sizeof loops / sizeof *loops; nth++) {
        gibbous_settimeout(L, 0.1);
        if (luaL_dostring(L, loops[nth])) puts(lua_tostring(L, -1));
        lua_settop(L, 0);
    }
    gibbous_settimeout(L, 0);
    int failed = luaL_dostring(L, "print 'still runs'");
    lua_close(L);
    return failed;
}
